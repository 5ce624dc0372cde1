//! Decides how the host's files appear in a sandbox.
//!
//! Folders are overlays: writes go to memory, and a socket file or a named pipe leads nowhere, which
//! a read-only bind would not ensure. The kernel refuses an overlay on a folder that has a mount
//! somewhere below it, as `/` has. Such a folder is rebuilt from its entries instead.

use super::Launch;
use rustix::fs::{Access, access};
use rustix::process::{getegid, geteuid};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The sandbox has its own.
const REPLACED: [&str; 3] = ["/dev", "/proc", "/sys"];
/// These hold many mounts that come and go, so only what is needed of them is rebuilt.
const CROWDED: [&str; 4] = ["/run", "/var/lib/containers", "/var/lib/docker", "/var/lib/kubelet"];
/// The same holds for its own entries, but not for those of the folders in it.
const SHARED_TEMPORARY: &str = "/tmp";
/// Other file systems are shown only if needed: some cannot be overlaid, and a remote one may hang.
const LOCAL_FILE_SYSTEMS: [&str; 11] = [
    "bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "virtiofs", "xfs",
    "zfs",
];

/// The paths that a server is likely to use.
#[derive(Default)]
pub struct Needs {
    written: BTreeSet<PathBuf>,
    read: BTreeSet<PathBuf>,
}

#[derive(Debug, PartialEq)]
enum Mount {
    Overlay,
    EmptyFolder,
    ReadOnlyFile,
    Link(PathBuf),
}

struct Planner<'a> {
    /// The type of the file system at each of the host's mount points.
    host: BTreeMap<PathBuf, String>,
    needs: &'a Needs,
    /// Sorted by path, so that a folder comes before what is in it.
    plan: BTreeMap<PathBuf, Mount>,
}

/// The arguments for bubblewrap.
pub fn arguments(needs: &Needs) -> io::Result<Vec<OsString>> {
    let host = parse_mount_table(&fs::read("/proc/self/mountinfo")?);
    let words = |(path, mount): (PathBuf, Mount)| -> Vec<OsString> {
        let path = OsString::from(path);
        match mount {
            Mount::Overlay => {
                vec!["--overlay-src".into(), path.clone(), "--tmp-overlay".into(), path]
            }
            Mount::EmptyFolder => vec!["--dir".into(), path],
            Mount::ReadOnlyFile => vec!["--ro-bind-try".into(), path.clone(), path],
            Mount::Link(target) => vec!["--symlink".into(), target.into(), path],
        }
    };
    Ok(plan(Path::new("/"), host, needs).into_iter().flat_map(words).collect())
}

fn plan(root: &Path, host: BTreeMap<PathBuf, String>, needs: &Needs) -> BTreeMap<PathBuf, Mount> {
    let mut planner = Planner { host, needs, plan: BTreeMap::new() };
    planner.rebuild(root);
    needs.written.iter().for_each(|folder| planner.make_writable(folder));
    planner.plan
}

impl Needs {
    pub fn of(our_folder: &Path, launch: Option<&Launch>) -> Self {
        let server = launch.map(|launch| launch.command);
        let folder = server.and_then(Command::get_current_dir).map(|it| our_folder.join(it));
        let usual = [our_folder.to_owned(), env::temp_dir(), "/var/tmp".into()];
        let written = usual.into_iter().chain(folder).chain(env::home_dir());
        let mut read = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        if let Some(server) = server {
            read.extend(server.get_args().chain([server.get_program()]).map(PathBuf::from));
            read.extend(
                server.get_envs().filter_map(|(_, value)| value).flat_map(env::split_paths),
            );
        }
        read.extend(launch.and_then(|launch| launch.fixture).map(PathBuf::from));
        read.retain(|path| path.is_absolute());
        let resolved = Vec::from_iter(read.iter().filter_map(|path| path.canonicalize().ok()));
        Self {
            written: written.filter_map(|path| path.canonicalize().ok()).collect(),
            read: read.into_iter().chain(resolved).collect(),
        }
    }

    /// What is needed at or below `folder`, relative to it.
    fn within(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        self.written.iter().chain(&self.read).filter_map(move |it| it.strip_prefix(folder).ok())
    }
}

impl Planner<'_> {
    fn rebuild(&mut self, folder: &Path) {
        let needed = self.needs.within(folder).filter_map(|path| path.iter().next());
        let mut names = BTreeSet::from_iter(needed.filter(|it| *it != "..").map(OsString::from));
        let is_crowded = CROWDED.iter().any(|crowded| folder.starts_with(crowded));
        if !is_crowded && folder != Path::new(SHARED_TEMPORARY) {
            names.extend(
                fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name()),
            );
        }
        for path in names.into_iter().map(|name| folder.join(name)) {
            if !REPLACED.iter().any(|replaced| path == Path::new(replaced)) {
                self.add(path);
            }
        }
    }

    fn add(&mut self, path: PathBuf) {
        let is_local = self.host.get(&path).is_none_or(|it| LOCAL_FILE_SYSTEMS.contains(&&**it));
        if !is_local && self.needs.within(&path).next().is_none() {
            return;
        }
        let Ok(kind) = fs::symlink_metadata(&path).map(|it| it.file_type()) else { return };
        let mount = if let Ok(target) = fs::read_link(&path) {
            Mount::Link(target)
        } else if kind.is_file() {
            Mount::ReadOnlyFile
        } else if !kind.is_dir() {
            // A socket, a named pipe or a device.
            return;
        } else if access(&path, Access::EXEC_OK).is_err() {
            Mount::EmptyFolder
        } else if self.host.keys().any(|mount| *mount != path && mount.starts_with(&path)) {
            self.rebuild(&path);
            Mount::EmptyFolder
        } else {
            Mount::Overlay
        };
        self.plan.insert(path, mount);
    }

    /// To write in a folder, an overlay first copies the folders that lead to it, and it cannot copy
    /// one of another user or group. So another overlay starts below the last of those.
    fn make_writable(&mut self, folder: &Path) {
        let ours = (geteuid().as_raw(), getegid().as_raw());
        let mut top = folder;
        let mut is_blocked = false;
        for ancestor in folder.ancestors() {
            if let Some(mount) = self.plan.get(ancestor) {
                if is_blocked && *mount == Mount::Overlay {
                    self.plan.insert(top.to_owned(), Mount::Overlay);
                }
                return;
            }
            is_blocked |= fs::metadata(ancestor).is_ok_and(|it| (it.uid(), it.gid()) != ours);
            if !is_blocked {
                top = ancestor;
            }
        }
    }
}

/// Of several mounts at one point, the last is the one on top.
fn parse_mount_table(table: &[u8]) -> BTreeMap<PathBuf, String> {
    let mount = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ');
        let point = unescape(fields.nth(4)?);
        let kind = fields.skip_while(|field| *field != b"-").nth(1)?;
        Some((point, String::from_utf8_lossy(kind).into_owned()))
    };
    table.split(|byte| *byte == b'\n').filter_map(mount).collect()
}

/// The kernel writes a space, a tab, a line feed or a backslash as `\` and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_above_a_mount_is_rebuilt_without_its_sockets() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for folder in ["plain/inner", "mixed/my disk", "mixed/remote", "mixed/project"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        fs::write(at("mixed/file"), "").unwrap();
        std::os::unix::fs::symlink("file", at("mixed/link")).unwrap();
        let _socket = std::os::unix::net::UnixListener::bind(at("mixed/socket")).unwrap();
        let table = [(r"my\040disk", "ext4"), ("remote", "nfs4"), ("project", "nfs4")].map(
            |(name, kind)| {
                format!(
                    "2 1 0:1 / {} rw shared:1 - {kind} source rw\n",
                    at("mixed").join(name).display()
                )
            },
        );
        let needs = Needs { read: [at("mixed/project/server.js")].into(), ..Needs::default() };
        let expected = [
            ("mixed", Mount::EmptyFolder),
            ("mixed/file", Mount::ReadOnlyFile),
            ("mixed/link", Mount::Link("file".into())),
            ("mixed/my disk", Mount::Overlay),
            ("mixed/project", Mount::Overlay),
            ("plain", Mount::Overlay),
        ];
        assert_eq!(
            plan(root.path(), parse_mount_table(table.concat().as_bytes()), &needs),
            expected.map(|(name, mount)| (at(name), mount)).into()
        );
    }
}
