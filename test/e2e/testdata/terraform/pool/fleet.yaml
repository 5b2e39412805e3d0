clusters:
  - name: prod
    pools:
      - {name: system, mode: System, nodes: 1}
    workloads:
      # Its pods wait for the pool that Terraform creates.
      - {name: api, replicas: 3, node_selector: {tier: apps}, budget: {max_unavailable: 1}}
