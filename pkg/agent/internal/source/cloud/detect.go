package cloud

import (
	"path"
	"strings"

	"github.com/node-herald/node-herald/pkg/agent/internal/hostfs"
)

// azureAssetTag tells Azure from any other Hyper-V.
const azureAssetTag = "7783-7084-3265-9085-8269-3286-77"

// Firmware is what the machine says of itself.
type Firmware struct {
	Vendor, Product, AssetTag, HypervisorUUID string
}

// ReadFirmware leaves empty what the machine does not have, as many have no DMI.
func ReadFirmware(root hostfs.Root) Firmware {
	read := func(file string) string {
		content, _ := root.ReadFile(file)
		return strings.TrimSpace(string(content))
	}
	return Firmware{
		Vendor:         read("/sys/class/dmi/id/sys_vendor"),
		Product:        read("/sys/class/dmi/id/product_name"),
		AssetTag:       read("/sys/class/dmi/id/chassis_asset_tag"),
		HypervisorUUID: read("/sys/hypervisor/uuid"),
	}
}

// Detect asks the Node's spec.providerID, and the firmware if that names no cloud.
func Detect(providerID string, firmware Firmware) Name {
	providerID = strings.ToLower(providerID)
	switch scheme, _, _ := strings.Cut(providerID, "://"); {
	case scheme == "aws" && strings.HasPrefix(path.Base(providerID), "fargate-"):
		return None
	case scheme == "aws", strings.HasPrefix(providerID, "i-"):
		return AWS
	case scheme == "gce":
		return GCP
	case scheme == "azure":
		return Azure
	case scheme == "kind", scheme == "docker":
		return None // The firmware would be that of the machine underneath.
	case firmware.Vendor == "Amazon EC2", strings.HasPrefix(strings.ToLower(firmware.HypervisorUUID), "ec2"):
		return AWS
	case firmware.Product == "Google Compute Engine", firmware.Product == "Google":
		return GCP
	case firmware.AssetTag == azureAssetTag:
		return Azure
	default:
		return None
	}
}
