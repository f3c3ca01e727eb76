package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// leastBytes is less than any container can run in, so a smaller number must be in another unit.
const leastBytes = 4 << 20

var (
	// The exponent is short because a huge one takes minutes to parse.
	quantityPattern = regexp.MustCompile(`^\+?([0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:([eE][-+]?[0-9]{1,2})|([mkMGTPE]|[KMGTPE]i)|([KMGTPE]i)B)?$`)
	// thousandOrFraction matches 1,234 and 1.234, which either mark may make a thousand or a fraction.
	thousandOrFraction = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}($|[^0-9eE])`)
	severalMarks       = regexp.MustCompile(`^[0-9]+([., '\x{a0}\x{202f}][0-9]{3})+[.,][0-9]|^[0-9]+[ '\x{a0}\x{202f}][0-9]{3}`)
)

// decimals is what a table shows of its decimal mark.
type decimals struct {
	point, comma bool
}

// findDecimals looks for numbers that can be read in only one way.
func findDecimals(h *header, rows []row) (d decimals) {
	columns := append([]*column{h.byField[submitField], h.byField[durationField]}, h.resources...)
	for _, r := range rows {
		for _, c := range columns {
			cell := r.cell(c)
			if mark := strings.IndexAny(cell, ".,"); mark >= 0 && strings.Count(cell, ".")+strings.Count(cell, ",") == 1 &&
				!strings.Contains(cell, ":") && !thousandOrFraction.MatchString(cell) {
				d.point, d.comma = d.point || cell[mark] == '.', d.comma || cell[mark] == ','
			}
		}
	}
	// Spreadsheets write semicolons where the comma is the decimal mark.
	d.point = d.point || !d.comma && h.delimiter != ';'
	return d
}

// plain returns a number, with its unit if any, with a decimal point and no spaces.
func (d decimals) plain(cell string) (string, error) {
	switch {
	case strings.HasPrefix(cell, "-"):
		return "", errors.New("it cannot be negative")
	case !strings.ContainsAny(cell, "., '\u00a0\u202f"):
		return cell, nil
	case severalMarks.MatchString(cell):
		return "", errors.New("write the number without thousands separators")
	case thousandOrFraction.MatchString(cell) && (d.point == d.comma || strings.Contains(cell, ",") != d.comma):
		mark := strings.IndexAny(cell, ".,")
		return "", fmt.Errorf("it may be a thousand or a fraction: write %s, or %s", cell[:mark]+cell[mark+1:], cell[:mark]+"."+cell[mark+1:mark+4]+"0"+cell[mark+4:])
	}
	return strings.ReplaceAll(strings.Join(strings.Fields(cell), ""), ",", "."), nil
}

// parseQuantity returns the amount of a column's resource in its canonical form, or nothing for none.
func (d decimals) parseQuantity(cell string, c *column) (string, error) {
	text, err := d.plain(cell)
	if err != nil {
		return "", err
	}
	inBytes := c.Field != "cpu" && !strings.Contains(c.Field, "/")
	parts := quantityPattern.FindStringSubmatch(text)
	switch {
	case parts == nil && inBytes:
		return "", errors.New("give a quantity such as 512Mi, 4Gi or 4G")
	case parts == nil:
		return "", errors.New("give a quantity such as 2, 0.5 or 500m")
	}
	number, exponent, unit := parts[1], parts[2], parts[3]+parts[4]
	if exponent != "" {
		value, _ := strconv.ParseFloat(number+exponent, 64)
		number = strconv.FormatFloat(value, 'f', -1, 64)
	}
	if unit == "" {
		unit = c.Unit
	}
	quantity, err := resource.ParseQuantity(number + unit)
	switch amount := quantity.AsApproximateFloat64(); {
	case err != nil:
		return "", err
	case amount == 0:
		return "", nil
	case amount > 1<<60:
		return "", errors.New("it is more than the limit of 1Ei")
	case inBytes && unit == "m":
		return "", fmt.Errorf("m means a thousandth of a byte: write %sMi or %[1]sM", number)
	case inBytes && unit == "" && amount < leastBytes:
		return "", fmt.Errorf("it is too small to be bytes: add the unit, as in %sMi or %[1]sGi, or give it for the column, as in --column '%s=%s:Mi'", number, c.Field, c.Header)
	case c.Field != "cpu" && !inBytes && quantity.MilliValue()%1000 != 0:
		return "", fmt.Errorf("Kubernetes counts %s in whole numbers: round it, or use a resource of your own with a smaller unit", c.Field) //nolint:staticcheck // It is a name.
	case inBytes:
		quantity.RoundUp(0)
	}
	return quantity.String(), nil
}

// parseWhole also takes 4.0, as a spreadsheet may write it.
func parseWhole(cell string, least, most int64) (int64, error) {
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(cell, ",", "."), ".")
	value, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || len(fraction) == 3 || strings.Trim(fraction, "0") != "" || value < least || value > most {
		return 0, fmt.Errorf("give a whole number from %d to %d, without separators", least, most)
	}
	return value, nil
}
