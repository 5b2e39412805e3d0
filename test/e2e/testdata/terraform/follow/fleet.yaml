resource_groups:
  - {name: prod}
subnets:
  - {name: default, prefix: 10.0.0.0/24}
scenario:
  faults:
    # Sweeps get no inventory, so only an event can tell azroll of the set.
    - {path: /Microsoft.ResourceGraph/, status: 403}
