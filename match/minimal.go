//go:build minimal

package match

import "errors"

// The minimal build shows no counts, and reads no client's entry that a policy could stand beside.

func (*Filter) completeReport(*Report, []Tool) {}

func (f *Filter) narrowResources() error {
	if f.policy.Beside != nil {
		return errors.ErrUnsupported
	}
	return nil
}
