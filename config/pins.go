package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/jsonc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

const maxPinsBytes = 256 << 20

// LoadPins reads a pins file. For a missing one, the error is fs.ErrNotExist.
func LoadPins(path string) (*match.Pins, error) {
	const restore = "restore it from version control, or delete it and run `filter-mcp-tools pin`"
	data, err := jsonc.Read(path, maxPinsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, text.Errorf("no pins file: %w", err).
			WithHint("create it with `filter-mcp-tools pin` and the same flags or config")
	}
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %w", err).WithHint(restore)
	}
	pins, err := match.ParsePins(data)
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %s: %w", path, err).WithHint(cmp.Or(text.Hint(err), restore))
	}
	return pins, nil
}

// SavePins creates or replaces a pins file, atomically.
func SavePins(path string, pins *match.Pins) error {
	data, err := text.JSON(pins, "  ")
	if err != nil {
		return err
	}
	if len(data) > maxPinsBytes {
		return fmt.Errorf("the pins would be over the limit of %d MiB", maxPinsBytes>>20)
	}
	mode := fs.FileMode(0o644)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	if err := atomicfile.Write(path, data, mode); err != nil {
		return text.Errorf("the pins cannot be saved: %w", err).WithHint(text.WriteHint(err))
	}
	return nil
}
