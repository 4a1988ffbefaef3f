// Package nests rewrites loop nests without changing a bit of what they store.
package nests
