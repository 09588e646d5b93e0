//go:build !minimal

package match

import (
	"fmt"
	"testing"
)

func TestOnlyASchemasSetsHaveNoOrder(t *testing.T) {
	for members, isSet := range map[string]bool{
		`"inputSchema":{"required":%s}`:                                     true,
		`"outputSchema":{"$defs":{"a":{"type":%s}}}`:                        true,
		`"inputSchema":{"properties":{"default":{"enum":%s}}}`:              true,
		`"inputSchema":{"anyOf":[{"items":{"not":{"required":%s}}}]}`:       true,
		`"inputSchema":{"enum":%s,"enumNames":["Read","Delete"]}`:           false,
		`"inputSchema":{"x-enum-descriptions":["Read","Delete"],"enum":%s}`: false,
		`"inputSchema":{"enum":["a"],"enumNames":["A"],"required":%s}`:      true,
		`"inputSchema":{"default":{"required":%s}}`:                         false,
		`"inputSchema":{"const":{"type":%s}}`:                               false,
		`"inputSchema":{"enum":[%s]}`:                                       false,
		`"inputSchema":{"enum":[{"enum":%s}]}`:                              false,
		`"inputSchema":{"prefixItems":%s}`:                                  false,
		`"_meta":{"inputSchema":{"required":%s}}`:                           false,
	} {
		tool := func(array string) string { return `{"name":"t",` + fmt.Sprintf(members, array) + `}` }
		pins := pinned(t, tool(`["b","a"]`))
		for array, want := range map[string]bool{
			`["b","a"]`: true, `["\u0061", "b"]`: isSet, `["a","b","a"]`: isSet, `["a"]`: false, `["a","b","c"]`: false,
		} {
			isKept := apply(t, Policy{Pins: pins}, tool(array)).Verdicts[0].Kept
			if drift := pins.Drift(pinned(t, tool(array))); isKept != want || (drift == nil) != want {
				t.Errorf("%s: kept is %t, with the drift %v", tool(array), isKept, drift)
			}
		}
	}
}
