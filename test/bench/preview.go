package main

import (
	"context"
	"fmt"
	"slices"
)

// preview times the commands that show a plan beside the plugin's own unchanged upgrade.
func (b *bench) preview(ctx context.Context) error {
	charts, err := parseCharts(b.charts)
	if err != nil {
		return err
	}
	var rows [][]string
	var slowest ratio
	for _, c := range charts {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return err
		}
		cycle, flags := lifeCycle(c, namespace), []string{"--namespace", namespace, "--no-hooks"}
		jobs := []job{
			cycle[2],
			{work: "`diff`", args: slices.Concat(c.args("diff", true), flags)},
			{work: "`drift`", args: []string{"drift", releaseName, "--namespace", namespace}},
			{work: "`explain`", args: slices.Concat(c.args("explain", true), flags)},
		}
		if _, err := b.timeAll(ctx, b.ours, loopback, cycle[:2]...); err != nil {
			return err
		}
		for _, r := range []route{loopback, distant} {
			all, err := b.inTurns(b.withPeers(), r, func(p program, via route) ([]sample, error) { return b.timeAll(ctx, p, via, jobs...) })
			if err != nil {
				return err
			}
			ours, row := all[b.ours.name], []string{c.name, string(r)}
			for _, j := range jobs {
				row = append(row, fmt.Sprintf("%s (%s)", seconds(ours[j.work]), requests(ours[j.work])))
				share := divide(fmt.Sprintf("%s of %s, %s", j.work, c.name, r), ours[j.work].wall, ours[unchanged].wall)
				if j.work != unchanged && share.value > slowest.value {
					slowest = share
				}
			}
			rows = append(rows, row)
		}
		if _, err := b.time(ctx, b.ours, loopback, cycle[4]); err != nil {
			return err
		}
		if err := b.deleteCRDs(ctx); err != nil {
			return err
		}
	}
	printTable("Previews of a release that is up to date (requests)", []string{"Chart", "Link", unchanged, "`diff`", "`drift`", "`explain`"}, rows)
	b.target("`diff`, `drift`, `explain`", "no slower than an unchanged upgrade", fmt.Sprintf("at most %s its time (%s)", slowest, slowest.of), slowest.value <= 1)
	return nil
}
