package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/node-herald/node-herald/pkg/agent/internal/hostfs"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

// Family is a kind of OS that needs more than the markers in /run.
type Family string

// The families.
const (
	Debian Family = "debian"
	RedHat Family = "redhat"
	NixOS  Family = "nixos"
	// Other has only markers, if anything.
	Other Family = "other"
)

const maxNameBytes = 128

// OS is the host's operating system.
type OS struct {
	Name   string
	Family Family
}

// ReadOS tells the OS from its os-release.
func ReadOS(root hostfs.Root) (OS, error) {
	for _, path := range hostfs.OSReleasePaths() {
		content, err := root.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return OS{}, fmt.Errorf("%w; let the agent read the host's os-release", err)
		}
		system := parseOS(string(content))
		// An image names the distribution that it was built from, whose packages it does not install.
		for _, sign := range []string{"/run/ostree-booted", "/run/composefs"} {
			if found, _ := root.Exists(sign); found {
				system.Family = Other
			}
		}
		return system, nil
	}
	return OS{}, cmp.Or(root.CheckMounted(), errors.New("the host's os-release is being replaced"))
}

func parseOS(content string) OS {
	fields := parseAssignments(content)
	system := OS{Name: text.Line(cmp.Or(fields["PRETTY_NAME"], fields["NAME"], fields["ID"], "Linux"), maxNameBytes), Family: Other}
	for id := range strings.FieldsSeq(fields["ID"] + " " + fields["ID_LIKE"]) {
		switch id {
		case "debian", "ubuntu":
			system.Family = Debian
		case "rhel", "fedora", "centos", "amzn":
			system.Family = RedHat
		case "nixos":
			system.Family = NixOS
		default:
			continue
		}
		break
	}
	return system
}

// parseAssignments reads the KEY=VALUE lines of systemd's files.
func parseAssignments(content string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(content) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			fields[key] = strings.Trim(value, "\"'")
		}
	}
	return fields
}

// BlindSpots describes what the agent should see on this OS and cannot, each with its remedy.
func (system OS) BlindSpots(root hostfs.Root) []string {
	var spots []string
	need := func(loss string, anyOf ...string) {
		for _, path := range anyOf {
			if found, _ := root.Exists(path); found {
				return
			}
		}
		spots = append(spots, fmt.Sprintf("%s; mount the host's %s under %s", loss, anyOf[0], root.Dir()))
	}
	need("the time of the boot is not known", "/proc/stat")
	need("the ID of the boot is not known", "/proc/sys/kernel")
	switch system.Family {
	case Debian:
		need("new kernels are not seen", bootDir)
		need("dpkg is not seen at work", dpkgDir)
	case RedHat:
		need("new kernels may not be seen", bootDir)
		need("rpm is not seen at work", rpmDir, rpmSysimageDir)
	default:
	}
	return spots
}
