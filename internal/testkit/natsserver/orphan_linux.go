package natsserver

import "syscall"

// A test that panics or times out runs no clean-up, and must leave no server all the same.
func init() { attributes = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
