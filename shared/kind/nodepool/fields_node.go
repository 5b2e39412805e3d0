package nodepool

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

var kubeletRows = inBlock("kubelet_config", "properties.kubeletConfig", field.Table{
	{
		Name: "allowed_unsafe_sysctls", Type: field.Text, Shape: field.Set, Path: "allowedUnsafeSysctls",
		Pattern: field.Like(`[a-z0-9_./-]+\*?`, "a sysctl's name, or the start of one and a *, such as net.*"),
		Doc:     "The unsafe sysctls that pods may set.",
	},
	{
		Name: "container_log_max_files", Aliases: []string{"kubelet_config.container_log_max_line"}, Type: field.Int, Path: "containerLogMaxFiles", Min: 2,
		Doc: "The most log files for one container.",
	},
	{Name: "container_log_max_size_mb", Type: field.Int, Path: "containerLogMaxSizeMB", Min: 1, Doc: "The size at which a container's log is rotated."},
	{Name: "cpu_cfs_quota_enabled", Type: field.Bool, Path: "cpuCfsQuota", Default: "true", Doc: "Whether containers' CPU limits are enforced."},
	{
		Name: "cpu_cfs_quota_period", Type: field.Text, Path: "cpuCfsQuotaPeriod", Default: `"100ms"`,
		Pattern: field.Like(`(\d+(\.\d+)?(ns|us|ms|s|m|h))+`, "a duration with its unit, such as 100ms"),
		Doc:     "The period over which CPU limits are enforced.",
	},
	{
		Name: "cpu_manager_policy", Type: field.Name, Path: "cpuManagerPolicy", Enum: []string{"none", "static"}, Default: `"none"`,
		Doc: "Whether pods can have CPUs to themselves.",
	},
	{Name: "image_gc_high_threshold", Type: field.Int, Path: "imageGcHighThreshold", Max: 100, Default: "85", Doc: "The percentage of disk in use above which unused images are removed."},
	{Name: "image_gc_low_threshold", Type: field.Int, Path: "imageGcLowThreshold", Max: 100, Default: "80", Doc: "The percentage of disk in use below which they are kept."},
	{Name: "pod_max_pid", Type: field.Int, Path: "podMaxPids", Min: -1, Doc: "The most processes in one pod; -1 is no limit."},
	{
		Name: "topology_manager_policy", Type: field.Name, Path: "topologyManagerPolicy",
		Enum: []string{"none", "best-effort", "restricted", "single-numa-node"}, Default: `"none"`,
		Doc: "How pods are aligned with NUMA nodes.",
	},
})

var linuxRows = inBlock("linux_os_config", "properties.linuxOSConfig", field.Table{
	{Name: "swap_file_size_mb", Type: field.Int, Path: "swapFileSizeMB", Doc: "The size of each node's swap file."},
	{
		Name: "transparent_huge_page", Aliases: []string{"linux_os_config.transparent_huge_page_enabled"}, Type: field.Name, Path: "transparentHugePageEnabled",
		Enum: []string{"always", "madvise", "never"}, Default: `"always"`,
		Doc: "When transparent huge pages are used.",
	},
	{
		Name: "transparent_huge_page_defrag", Type: field.Name, Path: "transparentHugePageDefrag",
		Enum: []string{"always", "defer", "defer+madvise", "madvise", "never"}, Default: `"madvise"`,
		Doc: "When memory is compacted to make huge pages.",
	},
})

var sysctlRows = inBlock("linux_os_config.sysctl_config", "properties.linuxOSConfig.sysctls", field.Table{
	sysctlRow("fs.aio-max-nr", "fsAioMaxNr", 65536, 6553500),
	sysctlRow("fs.file-max", "fsFileMax", 8192, 12000500),
	sysctlRow("fs.inotify.max_user_watches", "fsInotifyMaxUserWatches", 781250, 2097152),
	sysctlRow("fs.nr_open", "fsNrOpen", 8192, 20000500),
	sysctlRow("kernel.threads-max", "kernelThreadsMax", 20, 513785),
	sysctlRow("net.core.netdev_max_backlog", "netCoreNetdevMaxBacklog", 1000, 3240000),
	sysctlRow("net.core.optmem_max", "netCoreOptmemMax", 20480, 4194304),
	sysctlRow("net.core.rmem_default", "netCoreRmemDefault", 212992, 134217728),
	sysctlRow("net.core.rmem_max", "netCoreRmemMax", 212992, 134217728),
	sysctlRow("net.core.somaxconn", "netCoreSomaxconn", 4096, 3240000),
	sysctlRow("net.core.wmem_default", "netCoreWmemDefault", 212992, 134217728),
	sysctlRow("net.core.wmem_max", "netCoreWmemMax", 212992, 134217728),
	sysctlRow("net.ipv4.neigh.default.gc_thresh1", "netIpv4NeighDefaultGcThresh1", 128, 80000),
	sysctlRow("net.ipv4.neigh.default.gc_thresh2", "netIpv4NeighDefaultGcThresh2", 512, 90000),
	sysctlRow("net.ipv4.neigh.default.gc_thresh3", "netIpv4NeighDefaultGcThresh3", 1024, 100000),
	sysctlRow("net.ipv4.tcp_fin_timeout", "netIpv4TcpFinTimeout", 5, 120),
	sysctlRow("net.ipv4.tcp_keepalive_intvl", "netIpv4TcpkeepaliveIntvl", 10, 90),
	sysctlRow("net.ipv4.tcp_keepalive_probes", "netIpv4TcpKeepaliveProbes", 1, 15),
	sysctlRow("net.ipv4.tcp_keepalive_time", "netIpv4TcpKeepaliveTime", 30, 432000),
	sysctlRow("net.ipv4.tcp_max_syn_backlog", "netIpv4TcpMaxSynBacklog", 128, 3240000),
	sysctlRow("net.ipv4.tcp_max_tw_buckets", "netIpv4TcpMaxTwBuckets", 8000, 1440000),
	sysctlRow("net.netfilter.nf_conntrack_buckets", "netNetfilterNfConntrackBuckets", 65536, 524288),
	sysctlRow("net.netfilter.nf_conntrack_max", "netNetfilterNfConntrackMax", 131072, 2097152),
	sysctlRow("vm.max_map_count", "vmMaxMapCount", 65530, 262144),
	sysctlRow("vm.swappiness", "vmSwappiness", 0, 100),
	sysctlRow("vm.vfs_cache_pressure", "vmVfsCachePressure", 0, 100),
	{Name: "net_ipv4_tcp_tw_reuse", Type: field.Bool, Path: "netIpv4TcpTwReuse", Doc: "The sysctl net.ipv4.tcp_tw_reuse."},
	localPortRow("min", 0, 1024, 60999),
	localPortRow("max", 1, 32768, 65535),
})

// inBlock puts rows in a block whose arguments are all optional.
func inBlock(name, path string, rows field.Table) field.Table {
	for i, row := range rows {
		rows[i].Name = name + "." + row.Name
		rows[i].Path = path + "." + row.Path
		rows[i].Clearable = true
	}
	return rows
}

func sysctlRow(sysctl, path string, least, most int) field.Row {
	return field.Row{
		Name: strings.NewReplacer(".", "_", "-", "_").Replace(sysctl), Type: field.Int, Path: path, Min: least, Max: most,
		Doc: "The sysctl " + sysctl + ".",
	}
}

// usualLocalPorts is Linux's own range.
var usualLocalPorts = [2]int{32768, 60999}

// localPortRow describes one end of the range that Azure writes as "FIRST LAST".
func localPortRow(name string, end, least, most int) field.Row {
	return field.Row{
		Name: "net_ipv4_ip_local_port_range_" + name, Type: field.Int, Path: "netIpv4IpLocalPortRange",
		Min: least, Max: most, Default: strconv.Itoa(usualLocalPorts[end]),
		Doc: "The " + name + " of the sysctl net.ipv4.ip_local_port_range.",
		Convert: &field.Conversion{
			FromAzure: func(held gjson.Result) json.RawMessage { return json.RawMessage(strconv.Itoa(localPorts(held)[end])) },
			ToAzure: func(value, held gjson.Result) json.RawMessage {
				ports := localPorts(held)
				ports[end] = cmp.Or(int(value.Int()), usualLocalPorts[end])
				if ports == usualLocalPorts {
					return json.RawMessage("null")
				}
				return field.Quote(strconv.Itoa(ports[0]) + " " + strconv.Itoa(ports[1]))
			},
		},
	}
}

func localPorts(held gjson.Result) [2]int {
	ports := usualLocalPorts
	for i, word := range strings.Fields(held.Str) {
		if port, err := strconv.Atoi(word); err == nil && i < len(ports) {
			ports[i] = port
		}
	}
	return ports
}
