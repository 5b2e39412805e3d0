# A simulated Azure for the requests in this folder. `azroll sandbox` serves it,
# and `azroll simulate REQUEST --fleet fleet.yaml` rehearses on it.
scale_sets:
  - name: web
    resource_group: prod
    instances: 30
    zones: ["1", "2", "3"]
    size: Standard_D2s_v5
    image: {version: 22.04.202611010}
    tags: {azroll: manage} # The controller acts only on targets with this tag.
  - {name: api, instances: 6, zones: ["1", "2"], tags: {azroll: manage}}
  - {name: jobs, instances: 5, flexible: true, tags: {azroll: manage}}

vms:
  - {name: db, zone: "1", health: extension, tags: {azroll: manage}}

# A group's tags bind all that is in it, and a set that is yet to be created.
resource_groups:
  - {name: prod, tags: {azroll-vaults: prod-secrets}}
  - {name: staging, tags: {azroll: manage}}

vaults:
  - name: prod-secrets
    secrets:
      - {name: cloud-init, value: "#cloud-config\npackages: [nginx]\n"}

clusters:
  - name: aks
    resource_group: prod
    version: 1.34.2
    tags: {azroll: manage}
    pools:
      - {name: system, nodes: 2, mode: System, taints: ["CriticalAddonsOnly=true:NoSchedule"]}
      - {name: apps, nodes: 6, zones: ["1", "2", "3"], size: Standard_D2s_v5, version: 1.33.5, autoscale: {min: 6, max: 12}}
      - {name: batch, nodes: 2, taints: ["work=batch:NoSchedule"]}
    workloads:
      - {name: shop, pool: apps, replicas: 12, ready_after: 15s, budget: {max_unavailable: 25%}}
      - {name: checkout, pool: apps, replicas: 3, ready_after: 20s, budget: {min_available: 2}}
      - {name: reports, pool: batch, replicas: 4}
      - {name: logs, kind: DaemonSet}

images:
  - versions: [22.04.202611010, 22.04.202612150, 22.04.202612300]

scenario:
  releases:
    # Machines boot this version, but their application never answers.
    - {image_version: 22.04.202612300, never_healthy: true}
