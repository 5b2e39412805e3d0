package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// furnishedSet has a value in nearly every field, so that a write which strays
// has something to damage. It is completed by a [setVariant].
const furnishedSet = `
vaults:
  - name: keys
    secrets:
      - {name: old, value: '{"key":"old"}'}
      - {name: new, value: '{"key":"new"}'}
scale_sets:
  - name: web
    instances: 2
    zones: [1, 2]
    image: {version: 1.0.0}
    tags: {team: shop, azroll-vaults: keys}
    user_data: old
    custom_data: old
    os: %s
    flexible: %t
    model:
      identity: {type: UserAssigned, userAssignedIdentities: {$IDENTITY/old: {}}}
      properties:
        inventedNextYear: {keep: [me]}
        singlePlacementGroup: true
        automaticRepairsPolicy: {enabled: false, gracePeriod: PT30M, repairAction: Replace}
        scaleInPolicy: {rules: [OldestVM], forceDeletion: false}
        spotRestorePolicy: {enabled: false, restoreTimeout: PT30M}
        upgradePolicy:
          rollingUpgradePolicy:
            maxBatchInstancePercent: 25
            maxUnhealthyInstancePercent: 50
            maxUnhealthyUpgradedInstancePercent: 25
            pauseTimeBetweenBatches: PT10S
        virtualMachineProfile:
          priority: Spot
          evictionPolicy: Deallocate
          billingProfile: {maxPrice: 0.5}
          diagnosticsProfile: {bootDiagnostics: {enabled: true, storageUri: "https://old.blob.core.windows.net/"}}
          scheduledEventsProfile: {terminateNotificationProfile: {enable: true, notBeforeTimeout: PT10M}}
          osProfile:
            secrets:
              - sourceVault: {id: $VAULT/keys}
                vaultCertificates: [{certificateUrl: "$SECRET/cert/1"}]
          storageProfile:
            dataDisks:
              - {lun: 0, createOption: Empty, caching: None, diskSizeGB: 128, diskIOPSReadWrite: 3000,
                 diskMBpsReadWrite: 125, managedDisk: {storageAccountType: Premium_LRS}}
          extensionProfile:
            extensionsTimeBudget: PT1H
            extensions:
              - name: health
                properties: {publisher: Microsoft.ManagedServices, type: ApplicationHealth%s, typeHandlerVersion: "2.0"}
              - name: logs
                properties: {publisher: Contoso, type: Logs, typeHandlerVersion: "1.0", autoUpgradeMinorVersion: true,
                  forceUpdateTag: old, settings: {level: info}, protectedSettings: {key: old}}
              - name: vaulted
                properties: {publisher: Contoso, type: Vaulted, typeHandlerVersion: "1.0",
                  protectedSettingsFromKeyVault: {secretUrl: "$SECRET/old/1", sourceVault: {id: $VAULT/keys}}}
          networkProfile:
            networkInterfaceConfigurations:
              - name: nic
                properties:
                  primary: true
                  dnsSettings: {dnsServers: [10.0.0.4]}
                  ipConfigurations:
                    - name: ip
                      properties:
                        primary: true
                        subnet: {id: $NET/virtualNetworks/vnet/subnets/default}
                        loadBalancerBackendAddressPools: [{id: $NET/loadBalancers/lb/backendAddressPools/old}]
                        publicIPAddressConfiguration:
                          name: public
                          properties: {idleTimeoutInMinutes: 10, dnsSettings: {domainNameLabel: old}}
`

// A setVariant is a system and an orchestration mode.
type setVariant struct{ windows, flexible bool }

// expandIDs spells out the long IDs that the field tests use.
var expandIDs = func() func(string) string {
	providers := cloud.ResourceGroup{}.ID() + "/providers/Microsoft."
	return strings.NewReplacer(
		"$IDENTITY", providers+"ManagedIdentity/userAssignedIdentities",
		"$NET", providers+"Network",
		"$COMPUTE", providers+"Compute",
		"$VAULT", providers+"KeyVault/vaults",
		"$SECRET", "https://keys.vault.azure.net/secrets",
	).Replace
}()

func (v setVariant) fleet(t *testing.T) cloud.Fleet {
	system := "Linux"
	if v.windows {
		system = "Windows"
	}
	return parseFleet(t, fmt.Sprintf(furnishedSet, strings.ToLower(system), v.flexible, system))
}
