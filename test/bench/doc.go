// Package bench races azroll against what people would use instead, on the same
// simulated fleets and seeds. It holds no product code.
//
//	make bench                  # print every table, as Markdown
//	make bench PART=rolling     # only the parts that match
//	make bench UPDATE=true      # also rewrite them, and the chart, in docs/performance.md
//
// A work is a change to a fleet, and a trial is a work under given conditions. A
// contender does a trial for one seed. A part runs trials and makes a table of them.
package bench
