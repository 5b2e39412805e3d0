package bench

import (
	"fmt"
	"html"
	"strings"
)

// A panel compares times on one scale, from zero.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	label string
	sample
	ours bool
}

// chart draws the panels, one below another, as SVG.
func chart(panels []panel) string {
	const (
		width, margin, line = 800, 20, 24
		axis, longest       = 270, 440
		ours, theirs        = "#0969da", "#8c959f"
	)
	var b strings.Builder
	y := margin
	for _, p := range panels {
		y += line / 2
		fmt.Fprintf(&b, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y, html.EscapeString(p.title))
		var most float64
		for _, bar := range p.bars {
			most = max(most, bar.seconds().mean())
		}
		for _, bar := range p.bars {
			y += line
			mean, colour := bar.seconds().mean(), theirs
			if bar.ours {
				colour = ours
			}
			length := longest * mean / most
			fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`, axis-8, y, html.EscapeString(strings.ReplaceAll(bar.label, "`", "")))
			fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, axis, y-12, length, colour)
			fmt.Fprintf(&b, `<text x="%.1f" y="%d">%s</text>`+"\n", axis+length+6, y, seconds(mean))
		}
		y += line
	}
	y += line / 2
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
%s<text x="%d" y="%d" fill="#59636e">Mean simulated time, with each tool's defaults unless stated. Shorter is better. Each group has its own scale.</text>
</svg>
`, width, y+margin, &b, margin, y)
}
