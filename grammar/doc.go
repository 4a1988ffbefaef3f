// Package grammar reads and writes the law language.
//
// [Parse] turns text into a [File], [File.Resolve] binds its names and types
// its expressions, and [Format] lays text out in the standard way. Each reports
// all the errors of a file at once, and the declarations without errors remain
// usable. Whether a law is true is for package properties to say.
//
// No word is reserved, so a word that a later version gives a meaning to cannot
// break an older file. The reference is docs/reference/language.md.
package grammar

// Version is the newest version of the language, and that of a file which states none.
const Version = 1

// MaxFileBytes is the most bytes that a law file may have.
const MaxFileBytes = 1 << 20

const (
	maxTokens  = 4096 // in one declaration
	maxNesting = 64   // of brackets
	maxErrors  = 100  // after which the rest of a file is not read
)
