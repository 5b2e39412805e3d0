package machine

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

const (
	linux   = "osProfile.linuxConfiguration."
	windows = "osProfile.windowsConfiguration."
)

// Admin returns the rows of the administrator's account and the guest agent.
func (p Profile) Admin() field.Table {
	return field.Table{
		p.CreateOnly(field.Row{Name: "admin_username", Type: field.Text, Path: "osProfile.adminUsername", Doc: "The administrator's name."}),
		{
			Name: "admin_password", Type: field.Text, Path: p.Path + ".osProfile.adminPassword", Secret: true,
			CreateOnly: "Azure takes no password in an update; reset it with the VMAccess extension",
			Doc:        "The administrator's password.",
		},
		p.CreateOnly(field.Row{
			Name: "provision_vm_agent", Type: field.Bool, Path: linux + "provisionVMAgent", EitherOS: true, Default: "true",
			Doc: "Whether the guest agent is installed.",
		}),
	}
}

// Linux returns the rows that only Linux machines have.
func (p Profile) Linux() field.Table {
	return field.Table{
		p.Shown(field.Row{
			Name: "admin_ssh_key", Type: field.Block, Shape: field.Set, Identity: []string{"username", "public_key"}, Only: field.Linux,
			Path: linux + "ssh.publicKeys", Action: field.Reimage, Clearable: true,
			Doc: "The public keys that may log in.",
			Items: field.Table{
				{Name: "username", Type: field.Text, Path: "path", Convert: userAsKeyFile, Doc: "Whose key it is."},
				{
					Name: "public_key", Type: field.Name, Path: "keyData", Convert: trimmed,
					Pattern: field.Like(`(ssh|ecdsa)-\S+ [A-Za-z0-9+/=]+( .*)?`, "a public key in OpenSSH's form, such as ssh-ed25519 AAAA..."),
					Doc:     "The key, in OpenSSH's form.",
				},
			},
		}),
		p.Shown(field.Row{
			Name: "disable_password_authentication", Type: field.Bool, Only: field.Linux, Path: linux + "disablePasswordAuthentication",
			Action: field.Reimage, Clearable: true,
			Doc: "Whether SSH refuses passwords.",
		}),
	}
}

// Windows returns the rows that only Windows machines have.
func (p Profile) Windows() field.Table {
	return field.Table{
		p.Shown(field.Row{
			Name: "timezone", Type: field.Name, Only: field.Windows, Path: windows + "timeZone", Action: field.Reimage, Clearable: true, Default: `"UTC"`,
			Doc: "The time zone, such as W. Europe Standard Time.",
		}),
		p.Shown(field.Row{
			Name: "automatic_updates_enabled", Aliases: []string{"enable_automatic_updates"}, Type: field.Bool, Only: field.Windows,
			Path: windows + "enableAutomaticUpdates", Action: field.Reimage, Clearable: true, Default: "true",
			Doc: "Whether Windows Update installs updates by itself.",
		}),
		p.CreateOnly(field.Row{
			Name: "additional_unattend_content", Type: field.Block, Shape: field.List, Only: field.Windows, Secret: true,
			Path: windows + "additionalUnattendContent",
			Doc:  "XML for Windows Setup, which may hold a password.",
			Items: field.Table{
				{Name: "setting", Type: field.Name, Path: "settingName", Enum: []string{"AutoLogon", "FirstLogonCommands"}, Required: true, Doc: "The setting."},
				{Name: "content", Type: field.Text, Path: "content", Required: true, Doc: "Its XML."},
				{Name: "pass_name", Type: field.Name, Path: "passName", Enum: []string{"OobeSystem"}, Initial: `"OobeSystem"`, Doc: "The pass of Windows Setup."},
				{
					Name: "component_name", Type: field.Name, Path: "componentName", Enum: []string{"Microsoft-Windows-Shell-Setup"},
					Initial: `"Microsoft-Windows-Shell-Setup"`, Doc: "The component that has the setting.",
				},
			},
		}),
		p.CreateOnly(field.Row{
			Name: "winrm_listener", Type: field.Block, Shape: field.Set, Identity: []string{"protocol"}, Only: field.Windows, Path: windows + "winRM.listeners",
			Doc: "The listeners of Windows Remote Management.",
			Items: field.Table{
				{Name: "protocol", Type: field.Name, Path: "protocol", Enum: []string{"Http", "Https"}, Doc: "The protocol."},
				{Name: "certificate_url", Type: field.Name, Path: "certificateUrl", Pattern: HTTPS, Doc: "For Https, the certificate's secret URL."},
			},
		}),
	}
}

// trimmed ignores the line break that ends a key which was read from a file.
var trimmed = &field.Conversion{
	FromAzure: func(held gjson.Result) json.RawMessage { return field.Quote(strings.TrimSpace(held.Str)) },
	ToAzure:   func(value, _ gjson.Result) json.RawMessage { return field.Quote(value.Str) },
}

const keyFile = "/.ssh/authorized_keys"

// userAsKeyFile converts a user's name, which Azure writes as the path of their
// keys. A path of another form stands for itself.
var userAsKeyFile = &field.Conversion{
	FromAzure: func(held gjson.Result) json.RawMessage {
		if rest, ok := strings.CutPrefix(held.Str, "/home/"); ok && strings.HasSuffix(rest, keyFile) {
			return field.Quote(strings.TrimSuffix(rest, keyFile))
		}
		return field.Quote(held.Str)
	},
	ToAzure: func(user, _ gjson.Result) json.RawMessage {
		if strings.HasPrefix(user.Str, "/") {
			return field.Quote(user.Str)
		}
		return field.Quote("/home/" + user.Str + keyFile)
	},
}
