//! The kernel driver's device files, and this user's right to open them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::report::Finding;

const AMD_VENDOR_ID: &str = "0x1002";

/// Examines the files below `root`. If HIP `has_devices`, what is amiss here is no failure.
pub(super) fn examine(root: &Path, has_devices: bool) -> Finding {
    if !cfg!(target_os = "linux") {
        return Finding::absent("the driver is examined on Linux only");
    }
    let open = |path: &Path| File::options().read(true).write(true).open(path).map(drop);
    Machine { root, open: &open }.examine(has_devices)
}

struct Machine<'a> {
    root: &'a Path,
    open: &'a dyn Fn(&Path) -> io::Result<()>,
}

impl Machine<'_> {
    fn examine(&self, has_devices: bool) -> Finding {
        let compute = self.root.join("dev/kfd");
        // Windows lends its GPU to WSL through a file of its own.
        let lent = self.root.join("dev/dxg");
        let files = if compute.exists() {
            [compute].into_iter().chain(self.render_nodes()).collect()
        } else if lent.exists() {
            vec![lent]
        } else if has_devices {
            return Finding::absent(
                "there is no /dev/kfd: these devices are not the amdgpu driver's",
            );
        } else {
            return Finding::failed("there is no /dev/kfd", self.how_to_get_the_driver());
        };

        let refusal = files
            .iter()
            .find_map(|file| Some((file, (self.open)(file).err()?)));
        let Some((file, error)) = refusal else {
            let files = Vec::from_iter(files.iter().map(|file| file.display().to_string()));
            return Finding::ok(format!("this user can open {}", files.join(", ")));
        };
        let detail = format!("cannot open {}: {error}", file.display());
        let remedy = match error.kind() {
            ErrorKind::NotFound => PASS_INTO_CONTAINER.into(),
            ErrorKind::PermissionDenied => self.how_to_get_permission(file),
            _ => "look for amdgpu's errors in `dmesg`".into(),
        };
        if has_devices {
            Finding::warning(detail, remedy)
        } else {
            Finding::failed(detail, remedy)
        }
    }

    /// The render node of each AMD GPU that the kernel knows, whether or not the file is there.
    fn render_nodes(&self) -> Vec<PathBuf> {
        let cards = children(&self.root.join("sys/class/drm"));
        let nodes = cards
            .filter(|card| is_amd(&card.join("device")))
            .filter_map(|card| {
                let name = card
                    .file_name()?
                    .to_str()
                    .filter(|name| name.starts_with("renderD"))?;
                Some(self.root.join("dev/dri").join(name))
            });
        let mut nodes = Vec::from_iter(nodes);
        nodes.sort();
        nodes
    }

    fn how_to_get_the_driver(&self) -> &'static str {
        let is_gpu = |device: &PathBuf| {
            // The PCI classes of display controllers and of processing accelerators.
            let class = fs::read_to_string(device.join("class")).unwrap_or_default();
            is_amd(device) && (class.starts_with("0x03") || class.starts_with("0x12"))
        };
        if self.root.join("sys/class/kfd").exists() {
            PASS_INTO_CONTAINER
        } else if children(&self.root.join("sys/bus/pci/devices")).any(|device| is_gpu(&device)) {
            "load the amdgpu driver (`sudo modprobe amdgpu`), or install it; `dmesg` tells why it fails"
        } else {
            "the PCI bus shows no AMD GPU: fit one, pass one to this virtual machine, or use the simulator"
        }
    }

    fn how_to_get_permission(&self, file: &Path) -> String {
        let groups = fs::read_to_string(self.root.join("etc/group")).unwrap_or_default();
        let id = group_id(file).unwrap_or_default().to_string();
        let name = groups.lines().find_map(|line| {
            let mut fields = line.split(':');
            fields.next().filter(|_| fields.nth(1) == Some(&id))
        });
        let in_container =
            format!("give a container `--group-add {id}` and the file with `--device`");
        match name {
            _ if id == "0" => {
                "give the file to the group `render` with a udev rule, and join that group; give a container the file with `--device`".into()
            }
            Some(name) => format!("run `sudo usermod -aG {name} $USER` and log in again; {in_container}"),
            None => in_container,
        }
    }
}

const PASS_INTO_CONTAINER: &str = "the driver runs but its files are missing: start a container with `--device /dev/kfd --device /dev/dri`";

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn is_amd(device: &Path) -> bool {
    fs::read_to_string(device.join("vendor")).is_ok_and(|vendor| vendor.trim() == AMD_VENDOR_ID)
}

#[cfg(unix)]
fn group_id(file: &Path) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::gid(
        &fs::metadata(file).ok()?,
    ))
}

#[cfg(not(unix))]
fn group_id(_: &Path) -> Option<u32> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::super::report::Status;
    use super::*;

    const KFD: (&str, &str) = ("dev/kfd", "");
    const AMD_CARD: (&str, &str) = ("sys/class/drm/renderD129/device/vendor", "0x1002\n");
    const AMD_NODE: (&str, &str) = ("dev/dri/renderD129", "");

    fn lay_out(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, contents) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        root
    }

    #[test]
    fn only_amd_render_nodes_count() {
        let other = ("sys/class/drm/renderD128/device/vendor", "0x8086\n");
        let display = ("sys/class/drm/card1/device/vendor", "0x1002\n");
        let finding = examine(
            lay_out(&[KFD, AMD_CARD, AMD_NODE, other, display]).path(),
            false,
        );
        assert_eq!(finding.status(), Status::Ok, "{finding:?}");
        assert!(finding.detail().ends_with("dev/dri/renderD129"));
        assert_eq!(
            examine(lay_out(&[("dev/dxg", "")]).path(), false).status(),
            Status::Ok
        );
    }

    #[test]
    fn each_cause_of_a_missing_file_has_its_remedy() {
        let vendor = ("sys/bus/pci/devices/a/vendor", "0x1002\n");
        let class = |class| ("sys/bus/pci/devices/a/class", class);
        for (files, remedy) in [
            (&[][..], "the PCI bus shows no AMD GPU"),
            (
                &[vendor, class("0x040300\n")],
                "the PCI bus shows no AMD GPU",
            ),
            (&[vendor, class("0x030000\n")], "modprobe amdgpu"),
            (&[vendor, class("0x120000\n")], "modprobe amdgpu"),
            (&[("sys/class/kfd/kfd", "")], "--device /dev/kfd"),
            (&[KFD, AMD_CARD], "--device /dev/dri"),
        ] {
            let root = lay_out(files);
            let finding = examine(root.path(), false);
            assert!(
                finding.is_failure() && finding.remedy().unwrap().contains(remedy),
                "{finding:?}"
            );
            assert!(!examine(root.path(), true).is_failure());
        }
    }

    #[test]
    fn a_refusal_names_the_group_to_join() {
        let folder = lay_out(&[KFD, AMD_CARD, AMD_NODE]);
        let (root, node) = (folder.path(), folder.path().join(AMD_NODE.0));
        if group_id(&node) == Some(0) {
            std::os::unix::fs::chown(&node, None, Some(109)).unwrap();
        }
        let id = group_id(&node).unwrap();
        // No mode keeps root out, so the refusal is given here.
        let open = |path: &Path| {
            if path == node {
                Err(ErrorKind::PermissionDenied.into())
            } else {
                Ok(())
            }
        };
        let machine = Machine { root, open: &open };

        let unnamed = machine.examine(false);
        assert!(unnamed.is_failure() && unnamed.detail().contains("renderD129: permission denied"));
        assert!(
            unnamed
                .remedy()
                .unwrap()
                .starts_with(&format!("give a container `--group-add {id}`"))
        );

        fs::create_dir(root.join("etc")).unwrap();
        fs::write(
            root.join("etc/group"),
            format!("video:x:{id}0:{id}\nrender:x:{id}:ada\n"),
        )
        .unwrap();
        let named = machine.examine(true);
        assert_eq!(named.status(), Status::Warning);
        assert!(named.remedy().unwrap().contains("usermod -aG render $USER"));
    }
}
