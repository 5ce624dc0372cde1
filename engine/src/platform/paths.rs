//! Finds programs and real paths. The rules of Windows work on text, so any system can test them.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The kinds of file that Windows can start, in its usual order.
const PROGRAM_EXTENSIONS: &str = ".com;.exe;.bat;.cmd";

/// The absolute path with its links resolved, in the form that other programs accept.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
}

/// Windows resolves paths to the form `\\?\C:\a`, in which `/` and `..` stop working.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => has_drive(rest).then(|| rest.to_owned()),
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// The file to start for a command's first word, given the variables that are added to its
/// environment and its folder. Windows by itself finds only `.exe` files, and so not `npx`.
pub fn find_program(name: String, added: &[(String, String)], folder: Option<&Path>) -> String {
    if !cfg!(windows) {
        return name;
    }
    let variable = |wanted: &str| {
        let given = added.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        given.map(|(_, value)| value.clone())
    };
    let path = variable("PATH").or_else(|| search_path().into_string().ok()).unwrap_or_default();
    let extensions = variable("PATHEXT").or_else(|| env::var("PATHEXT").ok());
    let folder = std::path::absolute(folder.unwrap_or(Path::new("."))).unwrap_or_default();
    let files = windows_candidates(&name, &path, extensions.as_deref(), &folder.to_string_lossy());
    files.into_iter().find(|file| Path::new(file).is_file()).unwrap_or(name)
}

/// The files that `name` may stand for, best first. A file without an extension is never among
/// them: Node.js installs a POSIX script named `npx` beside `npx.cmd`.
fn windows_candidates(name: &str, path: &str, pathext: Option<&str>, folder: &str) -> Vec<String> {
    let is_startable = |extension: &&str| PROGRAM_EXTENSIONS.split(';').any(|it| it == *extension);
    let pathext = pathext.unwrap_or(PROGRAM_EXTENSIONS).to_ascii_lowercase();
    let lowercase = name.to_ascii_lowercase();
    let extensions = match PROGRAM_EXTENSIONS.split(';').any(|it| lowercase.ends_with(it)) {
        true => vec![""],
        false => pathext.split(';').filter(is_startable).collect(),
    };
    let join = |parent: &str, child: &str| {
        let joined = match child.starts_with(['\\', '/']) || has_drive(child) {
            true => child.to_owned(),
            false => format!(r"{}\{child}", parent.trim_end_matches(['\\', '/'])),
        };
        joined.replace('/', r"\")
    };
    let searched = if name.contains(['\\', '/']) { "" } else { path };
    let listed = searched.split(';').map(|it| it.trim_matches('"')).filter(|it| !it.is_empty());
    let places = listed.map(|entry| join(folder, entry)).chain([folder.to_owned()]);
    let stems = places.map(|place| join(&place, name));
    stems.flat_map(|stem| extensions.iter().map(move |it| format!("{stem}{it}"))).collect()
}

/// The `PATH` that servers get.
pub fn search_path() -> OsString {
    reordered_path().cloned().or_else(|| env::var_os("PATH")).unwrap_or_default()
}

/// `uvx` puts a Python environment that holds only this program first on `PATH`. There its `python`
/// would hide the one that has the server's dependencies, so servers get that folder last.
pub fn reordered_path() -> Option<&'static OsString> {
    static REORDERED: LazyLock<Option<OsString>> = LazyLock::new(|| {
        let program = real_path(&env::current_exe().ok()?).ok()?;
        let ours = program.parent()?;
        let environment = ours.parent()?;
        let is = |path: &Path, real: &Path| real_path(path).is_ok_and(|it| it == real);
        let is_activated =
            env::var_os("VIRTUAL_ENV").is_some_and(|it| is(it.as_ref(), environment));
        if is_activated || !holds_only_this_program(environment) {
            return None;
        }
        let mut folders = Vec::from_iter(env::split_paths(&env::var_os("PATH")?));
        folders.sort_by_cached_key(|folder| is(folder, ours));
        env::join_paths(folders).ok()
    });
    REORDERED.as_ref()
}

fn holds_only_this_program(environment: &Path) -> bool {
    if !environment.join("pyvenv.cfg").is_file() {
        return false;
    }
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    // The packages are in `lib/python3.N/site-packages`, or on Windows in `Lib/site-packages`.
    let libraries = children(environment.join("lib")).map(|it| it.path());
    let libraries = libraries.chain([environment.join("Lib")]);
    let files = libraries.flat_map(|library| children(library.join("site-packages")));
    let names = files.map(|file| file.file_name().to_string_lossy().into_owned());
    let packages = Vec::from_iter(names.filter(|name| name.ends_with(".dist-info")));
    !packages.is_empty() && packages.iter().all(|name| name.starts_with("mcp_lockstep-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resolved_windows_path_becomes_an_ordinary_one() {
        for (resolved, ordinary) in [
            (r"\\?\C:\My Work\notes", Some(r"C:\My Work\notes")),
            (r"\\?\UNC\host\share\notes", Some(r"\\host\share\notes")),
            (r"\\?\Volume{1234}\notes", None),
            ("/home/notes", None),
        ] {
            assert_eq!(without_verbatim_prefix(resolved).as_deref(), ordinary);
        }
    }

    fn found(name: &str, pathext: Option<&str>) -> Option<String> {
        let disk = [
            r"C:\Program Files\nodejs\npx",
            r"C:\Program Files\nodejs\npx.js",
            r"C:\Program Files\nodejs\npx.cmd",
            r"C:\Program Files\nodejs\node.exe",
            r"C:\tools\npx.exe",
            r"C:\tools\python3.12.exe",
            r"C:\tools\both.cmd",
            r"C:\tools\both.exe",
            r"D:\work\node.exe",
            r"D:\work\start.bat",
            r"D:\work\bin\local.cmd",
            r"D:\work\node_modules\.bin\tsx.cmd",
        ];
        let path = r#""C:\Program Files\nodejs\";;C:/tools;bin"#;
        let mut files = windows_candidates(name, path, pathext, r"D:\work").into_iter();
        files.find(|file| disk.iter().any(|it| it.eq_ignore_ascii_case(file)))
    }

    #[test]
    fn programs_are_found_on_windows_with_or_without_their_extension() {
        for (name, file) in [
            ("npx", Some(r"C:\Program Files\nodejs\npx.cmd")),
            ("npx.CMD", Some(r"C:\Program Files\nodejs\npx.CMD")),
            ("node", Some(r"C:\Program Files\nodejs\node.exe")),
            ("python3.12", Some(r"C:\tools\python3.12.exe")),
            ("start", Some(r"D:\work\start.bat")),
            ("local", Some(r"D:\work\bin\local.cmd")),
            ("node_modules/.bin/tsx", Some(r"D:\work\node_modules\.bin\tsx.cmd")),
            (r"C:\tools\npx", Some(r"C:\tools\npx.exe")),
            (r"nodejs\npx", None),
            ("absent", None),
        ] {
            assert_eq!(found(name, Some(".JS;.COM;.EXE;.BAT;.CMD")).as_deref(), file, "{name}");
        }
    }

    #[test]
    fn pathext_decides_between_two_programs_in_one_folder() {
        assert_eq!(found("both", None).unwrap(), r"C:\tools\both.exe");
        assert_eq!(found("both", Some(".CMD;.EXE")).unwrap(), r"C:\tools\both.cmd");
    }

    #[test]
    fn a_python_environment_is_only_ours_until_it_has_another_package() {
        for packages in ["lib/python3.12/site-packages", "Lib/site-packages"] {
            let environment = tempfile::tempdir().unwrap();
            let root = environment.path();
            let install = |name| fs::create_dir_all(root.join(packages).join(name)).unwrap();
            fs::write(root.join("pyvenv.cfg"), "").unwrap();
            assert!(!holds_only_this_program(root));
            install("mcp_lockstep-1.0.0.dist-info");
            assert!(holds_only_this_program(root));
            install("mcp-2.0.0.dist-info");
            assert!(!holds_only_this_program(root));
        }
    }
}
