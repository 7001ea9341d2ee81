// Package kmod reads kernel module files, as modinfo and modprobe would.
package kmod

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/codec"
)

const maxModuleSize = 512 << 20

// A Module is what a .ko file says about itself.
type Module struct {
	Entry
	Info    map[string]string // description, srcversion, version and so on
	Imports map[string]bool   // undefined symbols
	CRCs    map[string]uint32 // the versions of the imports it was built against; none on a kernel without CRCs
	Signed  bool
}

// IsDummy reports whether this is one of the empty modules with which the
// vendor's driver hides an in-tree module that would no longer load.
func (m *Module) IsDummy() bool {
	return strings.HasSuffix(m.Info["description"], "dummy kernel module")
}

// NeedsVendorCore reports whether it links against the vendor's compatibility module.
func (m *Module) NeedsVendorCore() bool {
	return m.Imports["mlx_backport_dependency_symbol"] || m.Imports["backport_dependency_symbol"] || slices.Contains(strings.Split(m.Info["depends"], ","), "mlx_compat")
}

// Disagrees returns the first import whose CRC differs from the exported one.
func (m *Module) Disagrees(exported map[string]uint32) (symbol string, ok bool) {
	for name, crc := range m.CRCs {
		if want := exported[name]; want != 0 && want != crc && (!ok || name < symbol) {
			symbol, ok = name, true
		}
	}
	return symbol, ok
}

// Parse reads a module, compressed or not.
func Parse(r io.Reader) (module *Module, err error) {
	// debug/elf does not promise to survive a damaged file.
	defer func() {
		if fault := recover(); fault != nil {
			module, err = nil, fmt.Errorf("not a kernel module: %v", fault)
		}
	}()
	plain, err := codec.NewReader(r)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	data, err := io.ReadAll(io.LimitReader(plain, maxModuleSize))
	if err != nil {
		return nil, err
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("not a kernel module: %w", err)
	}
	module = &Module{
		Info:    map[string]string{},
		Imports: map[string]bool{},
		CRCs:    importCRCs(file),
		Signed:  bytes.HasSuffix(data, []byte("~Module signature appended~\n")),
	}
	for field := range strings.SplitSeq(string(section(file, ".modinfo")), "\x00") {
		if key, value, ok := strings.Cut(field, "="); ok {
			module.Info[key] = value
		}
	}
	symbols, err := file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, fmt.Errorf("not a kernel module: %w", err)
	}
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_WEAK {
			module.Imports[symbol.Name] = true
		}
	}
	return module, nil
}

func section(file *elf.File, name string) []byte {
	if s := file.Section(name); s != nil {
		data, _ := s.Data()
		return data
	}
	return nil
}

func importCRCs(file *elf.File) map[string]uint32 {
	const entrySize, nameOffset = 64, 8 // struct modversion_info
	crcs := map[string]uint32{}
	for table := section(file, "__versions"); len(table) >= entrySize; table = table[entrySize:] {
		name, _, _ := bytes.Cut(table[nameOffset:entrySize], []byte{0})
		crcs[string(name)] = uint32(file.ByteOrder.Uint64(table))
	}
	// From Linux 6.14 they may be in a pair of sections instead.
	table := section(file, "__version_ext_crcs")
	for name := range strings.SplitSeq(string(section(file, "__version_ext_names")), "\x00") {
		if len(table) < 4 {
			break
		}
		crcs[name], table = file.ByteOrder.Uint32(table), table[4:]
	}
	maps.DeleteFunc(crcs, func(_ string, crc uint32) bool { return crc == 0 })
	return crcs
}

// ParseSymvers returns the CRC of each symbol in a Module.symvers file.
func ParseSymvers(text string) map[string]uint32 {
	crcs := map[string]uint32{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			if crc, err := strconv.ParseUint(fields[0], 0, 32); err == nil {
				crcs[fields[1]] = uint32(crc)
			}
		}
	}
	return crcs
}
