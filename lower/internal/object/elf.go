package object

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/lower/internal/x86"
)

// The sections, by their numbers.
const (
	undefined elf.SectionIndex = iota
	textSection
	rodataSection
	relocationSection
	symbolSection
	stringSection
	stackSection
	zeroSection // last, since an object without state has none
)

// A file is code and constants that name each other.
type file struct {
	text, rodata []byte
	zeroBytes    int // of writable data
	symbols      []symbol
	relocations  []x86.Relocation
}

// A symbol that is undefined is reached through the linker's table of addresses.
type symbol struct {
	name         string
	global, weak bool
	section      elf.SectionIndex
	offset, size int
}

// define adds a function, whose length is a multiple of [x86.Alignment].
func (f *file) define(s symbol, code []byte, relocations []x86.Relocation) {
	s.section, s.offset, s.size = textSection, len(f.text), len(code)
	f.symbols, f.text = append(f.symbols, s), append(f.text, code...)
	for _, r := range relocations {
		r.At += s.offset
		f.relocations = append(f.relocations, r)
	}
}

// constant adds data, and returns the operand that names it.
func (f *file) constant(name string, data []byte, alignment int) x86.Mem {
	s := symbol{name: fmt.Sprint(name, len(f.symbols)), section: rodataSection, size: len(data)}
	f.rodata = padded(f.rodata, alignment)
	s.offset = len(f.rodata)
	f.symbols, f.rodata = append(f.symbols, s), append(f.rodata, data...)
	return named(s.name)
}

// zeros adds writable data, in cache lines of its own, and returns the operand that names it.
func (f *file) zeros(name string, bytes int) x86.Mem {
	s := symbol{name: fmt.Sprint(name, len(f.symbols)), section: zeroSection, offset: f.zeroBytes, size: bytes}
	f.symbols, f.zeroBytes = append(f.symbols, s), f.zeroBytes+roundUp(bytes, cacheLine)
	return named(s.name)
}

// A reference to the C library is weak, so that the object links without one. But
// a linker takes nothing from a static library for a weak reference. So the object
// also declares a function of the library that calls the one it needs. That symbol
// is strong, and brings both in; no code names it, so it is no error if it is missing.
var callers = map[string]string{
	"malloc": "strdup", "strlen": "strdup", "free": "closedir", "write": "eventfd_write", "abort": "__assert_fail",
}

// imported returns the operand that holds the address of a function of the C library.
func (f *file) imported(name string) x86.Mem {
	for _, s := range []symbol{{name: name, global: true, weak: true}, {name: callers[name], global: true}} {
		if !slices.Contains(f.symbols, s) {
			f.symbols = append(f.symbols, s)
		}
	}
	return named(name)
}

func named(symbol string) x86.Mem { return x86.Mem{Constant: symbol} }

func padded(data []byte, multiple int) []byte {
	return append(data, make([]byte, roundUp(len(data), multiple)-len(data))...)
}

func encoded(value any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return data
}

// A stringTable holds the names of symbols and sections.
type stringTable []byte

func (t *stringTable) add(name string) uint32 {
	offset := len(*t)
	*t = append(append(*t, name...), 0)
	return uint32(offset)
}

// symbolTable returns the entries, of which the local ones come first, and the number of each name.
func (f *file) symbolTable(names *stringTable) (entries []elf.Sym64, locals int, numbers map[string]uint32) {
	entries, numbers = make([]elf.Sym64, 1), map[string]uint32{}
	for _, global := range []bool{false, true} {
		locals = len(entries)
		for _, s := range f.symbols {
			if s.global != global {
				continue
			}
			info := elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC)
			switch {
			case s.weak:
				info = elf.ST_INFO(elf.STB_WEAK, elf.STT_NOTYPE)
			case s.section == undefined:
				info = elf.ST_INFO(elf.STB_GLOBAL, elf.STT_NOTYPE)
			case s.section != textSection:
				info = elf.ST_INFO(elf.STB_LOCAL, elf.STT_OBJECT)
			case global:
				info = elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)
			}
			numbers[s.name] = uint32(len(entries))
			entries = append(entries, elf.Sym64{
				Name: names.add(s.name), Info: info, Shndx: uint16(s.section), Value: uint64(s.offset), Size: uint64(s.size),
			})
		}
	}
	return entries, locals, numbers
}

// elf returns a relocatable object for x86-64.
func (f *file) elf() []byte {
	names := stringTable{0}
	symbols, locals, numbers := f.symbolTable(&names)
	relocations := make([]elf.Rela64, len(f.relocations))
	for i, r := range f.relocations {
		kind := elf.R_X86_64_PC32
		if symbols[numbers[r.Symbol]].Shndx == uint16(undefined) {
			kind = elf.R_X86_64_GOTPCREL
		}
		relocations[i] = elf.Rela64{Off: uint64(r.At), Info: elf.R_INFO(numbers[r.Symbol], uint32(kind)), Addend: int64(r.Addend)}
	}

	section := func(name string, kind elf.SectionType, flags elf.SectionFlag, alignment uint64) elf.Section64 {
		return elf.Section64{Name: names.add(name), Type: uint32(kind), Flags: uint64(flags), Addralign: alignment}
	}
	sections := []elf.Section64{
		textSection:       section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR, x86.Alignment),
		rodataSection:     section(".rodata", elf.SHT_PROGBITS, elf.SHF_ALLOC, cacheLine),
		relocationSection: section(".rela.text", elf.SHT_RELA, elf.SHF_INFO_LINK, 8), //nolint:misspell // ELF's own word
		symbolSection:     section(".symtab", elf.SHT_SYMTAB, 0, 8),
		stringSection:     section(".strtab", elf.SHT_STRTAB, 0, 1),
		stackSection:      section(".note.GNU-stack", elf.SHT_PROGBITS, 0, 1), // without it, a linker makes the stack executable
	}
	if f.zeroBytes > 0 {
		sections = append(sections, section(".bss", elf.SHT_NOBITS, elf.SHF_ALLOC|elf.SHF_WRITE, cacheLine))
		sections[zeroSection].Size = uint64(f.zeroBytes)
	}
	link := func(from, to elf.SectionIndex, info int, entry any) {
		sections[from].Link, sections[from].Info, sections[from].Entsize = uint32(to), uint32(info), uint64(binary.Size(entry))
	}
	link(relocationSection, symbolSection, int(textSection), elf.Rela64{})
	link(symbolSection, stringSection, locals, elf.Sym64{})

	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_REL), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT),
		Shentsize: uint16(binary.Size(elf.Section64{})), Shnum: uint16(len(sections)), Shstrndx: uint16(stringSection),
	}
	header.Ehsize = uint16(binary.Size(header))
	header.Shoff = uint64(header.Ehsize)
	out := make([]byte, binary.Size(header)+binary.Size(sections))
	for i, data := range [zeroSection][]byte{
		textSection: f.text, rodataSection: f.rodata,
		relocationSection: encoded(relocations), symbolSection: encoded(symbols), stringSection: names,
	} {
		if i != int(undefined) {
			out = padded(out, int(sections[i].Addralign))
			sections[i].Off, sections[i].Size = uint64(len(out)), uint64(len(data))
			out = append(out, data...)
		}
	}
	copy(out, append(encoded(header), encoded(sections)...))
	return out
}
