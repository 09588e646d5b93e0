package gate

import (
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// Explain says why a call to a tool is refused, in words for the model.
func (d Decision) Explain(tool string) string {
	tool = text.Shorten(tool, 200)
	why := "it is hidden by the filter"
	switch {
	case d.Err != nil:
		return text.Sentence(d.Err)
	case d.Violation != nil:
		return fmt.Sprintf(`"%s" was not called: %s`, tool, d.Violation.Message)
	case d.Rule == NotListed:
		why = "the server does not list it"
	case d.Rule == "pins:new", d.Rule == "pins:changed":
		why = "it is new, or differs from its pin"
	case d.Rule == InvalidHeaderMark:
		why = "its definition has an invalid x-mcp-header"
	}
	return fmt.Sprintf(`tool "%s" is not available: %s`, tool, why)
}
