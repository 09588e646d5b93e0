package match

import (
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// canonical appends v in the one spelling that all equal values share: no space,
// sorted keys, plain escapes and shortest numbers. A repeated key stays repeated.
// v must be valid JSON.
func canonical(out []byte, v jsonrpc.Value) []byte {
	switch said, isString := v.Text(); {
	case isString:
		return append(out, jsonrpc.Quote(string([]rune(said)))...)
	case v.IsArray():
		out = append(out, '[')
		for i, element := range slices.Collect(v.Elements()) {
			out = canonical(comma(out, i), element)
		}
		return append(out, ']')
	case v.IsObject():
		out = append(out, '{')
		for i, m := range sortedMembers(v) {
			out = canonical(append(append(comma(out, i), jsonrpc.Quote(m.name)...), ':'), m.value)
		}
		return append(out, '}')
	case v[0] == '-' || v[0] <= '9':
		return append(out, canonicalNumber(string(v))...)
	}
	return append(out, v...)
}

func comma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

type member struct {
	name  string
	value jsonrpc.Value
}

func sortedMembers(object jsonrpc.Value) (members []member) {
	for key, value := range object.Members() {
		name, _ := key.Text()
		members = append(members, member{string([]rune(name)), value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return members
}

// canonicalNumber works on the digits, since a float64 cannot tell large integers apart.
func canonicalNumber(number string) string {
	unsigned := strings.TrimPrefix(number, "-")
	mantissa, power, hasPower := strings.Cut(strings.ToLower(unsigned), "e")
	exponent, err := strconv.ParseInt(power, 10, 24)
	if hasPower && err != nil {
		return number
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	shift := int(exponent) - len(fraction) + len(padded) - len(digits) // the value is digits × 10^shift
	sign := number[:len(number)-len(unsigned)]
	switch point := len(digits) + shift; {
	case digits == "":
		return "0"
	case shift > 20 || point < -20:
		return sign + digits + "e" + strconv.Itoa(shift)
	case shift >= 0:
		return sign + digits + strings.Repeat("0", shift)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits
	}
}
