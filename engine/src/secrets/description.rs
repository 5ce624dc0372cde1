//! A target as it may be shown: built from the parts that are known to be safe, with `[redacted]`
//! in place of each other part. Nothing that is written or printed uses the raw target.

use super::REDACTED;
use super::allow_list::{is_among, is_flag, is_package, is_path, is_plain, is_safe_value};
use super::names::{assignment, is_identifier, is_secret_name};
use super::url::UrlParts;
use crate::platform::split_command;
use crate::settings::{Command, Target};
use std::path::{Path, PathBuf};

/// Programs whose first operand, after any subcommand, names the package, module or image to run.
const LAUNCHERS: &str = "bun bundle bunx deno docker env go nerdctl npm npx pdm pipenv pipx pnpm \
    pnpx podman poetry py python tsx uv uvx yarn";
const SUBCOMMANDS: &str = "compose container dlx exec run task tool x";
/// A launcher's flags after which the next word is still its operand.
const SWITCH_FLAGS: &str = "-A -B -I -S -i -it -m -q -s -u -y --frozen --init --interactive \
    --locked --no-sync --offline --quiet --read-only --rm --silent --yes";
/// A launcher's flags that take a value. After a flag that is in no list we cannot tell which word
/// is the operand, so no later word is taken for it.
const VALUE_FLAGS: &str = "-v -w --cpus --directory --env-file --memory --mount --name --network \
    --platform --prefix --project --python --user --volume --workdir";
/// A launcher's flags whose value is the name of a package or of a variable.
const NAMING_FLAGS: &str = "-e -p --env --extra --from --package --spec --with";
/// Flags that name what is run, whatever the program.
const PROGRAM_FLAGS: &str = "--bin --example --module --package";
const SHELLS: &str = "bash cmd dash sh zsh";

/// The safe description of a target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SafeTarget {
    pub url: Option<String>,
    /// What starts the server: the command of `--stdio`, or with a `url` that of `--spawn`.
    pub command: Option<SafeCommand>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SafeCommand {
    pub words: Vec<String>,
    /// The variables that the user added. The value is none if it is withheld.
    pub env: Vec<(String, Option<String>)>,
    pub cwd: Option<PathBuf>,
}

impl SafeTarget {
    pub fn of(target: &Target) -> Self {
        Self { url: target.url().map(safe_url), command: target.command().map(SafeCommand::of) }
    }

    /// One line that names the target in a report.
    pub fn label(&self) -> String {
        match (&self.url, &self.command) {
            (Some(url), _) => format!("http: {url}"),
            (None, Some(command)) => format!("stdio: {}", command.line()),
            (None, None) => "in process".to_owned(),
        }
    }

    /// The flags that name the target again, each with its value. A withheld variable is passed on
    /// by name, and a run refuses a target in which `[redacted]` has not been filled in.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let mut flags = Vec::from_iter(self.url.clone().map(|url| ("--http", url)));
        if let Some(command) = &self.command {
            flags.push((if self.url.is_some() { "--spawn" } else { "--stdio" }, command.line()));
            flags.extend(command.env.iter().map(|(name, value)| match value {
                Some(value) => ("--env", format!("{name}={value}")),
                None => ("--env", name.clone()),
            }));
            flags.extend(command.cwd.iter().map(|cwd| ("--cwd", cwd.display().to_string())));
        }
        flags
    }
}

impl SafeCommand {
    pub fn of(command: &Command) -> Self {
        let folder = command.cwd.as_deref().unwrap_or(Path::new("."));
        let variable = |(name, value): &(String, String)| {
            let is_safe = safe_value(name, value, folder) == *value;
            (name.clone(), is_safe.then(|| value.clone()))
        };
        Self {
            words: safe_words(&command.words, folder),
            env: command.env.iter().map(variable).collect(),
            cwd: command.cwd.clone(),
        }
    }

    /// The words, quoted as for a shell. `[redacted]` needs no quotes for us to split it again.
    pub fn line(&self) -> String {
        let words = self.words.iter().map(|word| match word.as_str() {
            REDACTED => REDACTED.into(),
            word => shell_words::quote(word),
        });
        Vec::from_iter(words).join(" ")
    }
}

/// The scheme, host and port, and those parts of the path and the query that are plain.
pub fn safe_url(text: &str) -> String {
    let Some(url) = UrlParts::of(text) else { return REDACTED.to_owned() };
    let segments = url.path.split('/').map(|it| if is_plain(it) { it } else { REDACTED });
    let parameters = url.parameters().map(|(name, value)| {
        let is_safe = is_plain(value) && is_safe_value(name.unwrap_or(""), value, Path::new(""));
        let name = name.map(|name| format!("{name}=")).unwrap_or_default();
        name + if is_safe { value } else { REDACTED }
    });
    let mut shown = format!("{}://", url.scheme);
    shown.extend(url.login.map(|_| format!("{REDACTED}@")));
    shown += url.host;
    shown += &Vec::from_iter(segments).join("/");
    shown.extend(url.query.map(|_| format!("?{}", Vec::from_iter(parameters).join("&"))));
    shown.extend(url.fragment.map(|_| format!("#{REDACTED}")));
    shown
}

/// A word from a command line as it may be shown, when its role in the command is not known.
pub fn safe_argument(text: &str) -> String {
    let folder = Path::new(".");
    let is_command = text.contains(' ') && is_safe_script(text, folder);
    if is_command { text.to_owned() } else { safe_value("", text, folder) }
}

fn safe_value(name: &str, value: &str, folder: &Path) -> String {
    if is_safe_value(name, value, folder) {
        value.to_owned()
    } else if is_secret_name(name) {
        REDACTED.to_owned()
    } else {
        safe_url(value)
    }
}

/// After such a flag even a word that looks like another flag is its value.
fn takes_a_credential(flag: &str) -> bool {
    ["password", "secret", "token", "api-key"].contains(&flag.trim_start_matches('-'))
}

/// The words of a command as they may be shown, one for each of `words`.
fn safe_words(words: &[String], folder: &Path) -> Vec<String> {
    // Whether the next operand names what is run: the program itself, or the package that a
    // launcher starts.
    let mut expects_name = true;
    let mut is_shell = false;
    let mut shown = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let before = index.checked_sub(1).map_or("", |before| &words[before]);
        let flag = if is_flag(before) { before } else { "" };
        let follows = |flags: &str| flags.split(' ').any(|known| known == flag);
        let is_operand = flag.is_empty() || follows(SWITCH_FLAGS);
        expects_name &= is_operand || follows(VALUE_FLAGS) || follows(NAMING_FLAGS);
        let is_named = follows(PROGRAM_FLAGS) || (expects_name && follows(NAMING_FLAGS));
        let is_known_name = (is_named && is_name(flag, word)) || is_specimen_choice(words, index);
        let is_own_flag = is_flag(word) && !takes_a_credential(flag);
        if is_own_flag || (is_shell && word == "/c") || is_known_name {
            shown.push(word.clone());
            continue;
        }
        let is_script = std::mem::take(&mut is_shell)
            && (before == "/c" || (flag.len() <= 4 && flag.ends_with('c')));
        shown.push(if is_script {
            expects_name = is_launcher(word);
            if is_safe_script(word, folder) { word.clone() } else { REDACTED.to_owned() }
        } else if expects_name && is_operand && (is_package(word) || is_path(word, folder)) {
            is_shell = is_among(SHELLS, program_name(word));
            // The value of a flag such as `-m 512m` is not what is run.
            let is_amount = !flag.is_empty() && word.starts_with(|c: char| c.is_ascii_digit());
            let is_subcommand = index > 0 && is_among(SUBCOMMANDS, word);
            expects_name = is_launcher(word) || is_subcommand || (is_amount && is_plain(word));
            word.clone()
        } else if let Some((name, value)) = assignment(word).filter(|_| !is_secret_name(flag)) {
            format!("{name}={}", safe_value(name, value, folder))
        } else {
            expects_name &= !is_operand;
            safe_value(flag, word, folder)
        });
    }
    shown
}

/// Whether the word at `index` names a fault or a style for this program's own `specimen` command.
fn is_specimen_choice(words: &[String], index: usize) -> bool {
    let (before, word) = (&words[..index], &words[index]);
    let flag = assignment(word).map(|(flag, _)| flag).or(before.last().map(String::as_str));
    let is_this_program = |word: &str| {
        // The file may have been renamed, and `demo` starts it under whatever name it has.
        let own_file = std::env::current_exe().unwrap_or_default();
        program_name(word) == "mcp-lockstep" || Path::new(word).file_name() == own_file.file_name()
    };
    matches!(flag, Some("--fault" | "--style"))
        && before.windows(2).any(|pair| pair[1] == "specimen" && is_this_program(&pair[0]))
}

fn is_name(flag: &str, word: &str) -> bool {
    if matches!(flag, "-e" | "--env") { is_identifier(word) } else { is_package(word) }
}

fn is_launcher(word: &str) -> bool {
    is_among(LAUNCHERS, program_name(word))
}

/// Without its folder, version and extension: `python` for `.venv/bin/python3.12`.
fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Whether a shell's script is only a chain of commands that could each be shown whole.
fn is_safe_script(script: &str, folder: &Path) -> bool {
    let is_safe = |command: &str| {
        split_command(command).is_ok_and(|mut words| {
            words.retain(|word| !word.ends_with(">/dev/null"));
            safe_words(&words, folder) == words
        })
    };
    // Splitting into words would drop a comment unread.
    !script.contains('#') && script.split([';', '&', '|', '\n']).all(is_safe)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(line: &str) -> String {
        let words = shell_words::split(line).unwrap();
        SafeCommand::of(&Command { words, ..Command::default() }).line()
    }

    #[test]
    fn a_plain_command_is_shown_whole() {
        for line in [
            "node server.js",
            "python3 -S -m my_pkg.server --transport streamable-http --port {port}",
            "npx -y @modelcontextprotocol/server-postgres@1.2.3 ./dir",
            "uvx --from 'weather==1.0' weather-mcp --log-level DEBUG --max-bytes 1048576",
            "uv run --directory src python -m weather",
            "docker run --rm -i -e API_KEY -m 512m --network none ghcr.io/owner/image:1 stdio",
            "cargo run -q --bin notes",
            "gopls mcp -listen 127.0.0.1:8080",
            "sh -c 'cd src && exec node index.js 2>/dev/null'",
            "cmd /c npx -y some-package",
            "npx mcp-remote https://example.com/v1/mcp",
            "serve -p 8931 --http-port 8932 --maxItems 1234 --batch 5000 --retries 3 8933",
            "node MyServer2.js --db notes.sqlite3 --log logs/Run1.log --config Cargo.toml",
            "./mcp-lockstep specimen --fault lifecycle.init-once --style slow-start --http 8931",
        ] {
            assert_eq!(shown(line), line);
        }
    }

    #[test]
    fn whatever_is_not_known_to_be_safe_is_withheld() {
        for (line, expected) in [
            ("node server.js swordfish", "node server.js [redacted]"),
            ("node a.js --password --horse-battery", "node a.js --password [redacted]"),
            ("npx -y pkg swordfish", "npx -y pkg [redacted]"),
            ("uv run server.py swordfish", "uv run server.py [redacted]"),
            ("npx --login swordfish pkg", "npx --login [redacted] [redacted]"),
            ("python -O server.py swordfish", "python -O server.py [redacted]"),
            ("cargo run --bin notes -- swordfish", "cargo run --bin notes -- [redacted]"),
            ("npm start swordfish", "npm start [redacted]"),
            ("sh start.sh -c swordfish", "sh start.sh -c [redacted]"),
            ("serve -token swordfish -pswordfish", "serve -token [redacted] [redacted]"),
            ("serve --password test --mode test", "serve --password [redacted] --mode test"),
            ("serve --header 'Authorization: Bearer x'", "serve --header [redacted]"),
            ("serve --code=swordfish c3dvcmRmaXM=", "serve '--code=[redacted]' [redacted]"),
            ("serve 4111-1111-1111-1111", "serve [redacted]"),
            ("serve --pin 4821 --sim-pin 1000", "serve --pin [redacted] --sim-pin [redacted]"),
            ("serve --code 4821 --door=0042", "serve --code [redacted] '--door=[redacted]'"),
            ("serve -p S3cret.py --as hunter2.db", "serve -p [redacted] --as [redacted]"),
            ("serve --style swordfish", "serve --style [redacted]"),
            ("serve specimen --fault swordfish", "serve specimen --fault [redacted]"),
            ("mcp-lockstep specimen --code swordfish", "mcp-lockstep specimen --code [redacted]"),
            ("env A=swordfish node server.js", "env 'A=[redacted]' node server.js"),
            ("sh -c 'node server.js --api-key x1'", "sh -c [redacted]"),
            ("sh -c 'node server.js # swordfish'", "sh -c [redacted]"),
            ("'npx pkg --key swordfish'", "[redacted]"),
        ] {
            assert_eq!(shown(line), expected);
        }
    }

    #[test]
    fn a_url_keeps_its_host_and_its_plain_parts() {
        for (url, expected) in [
            ("http://127.0.0.1:{port}/api/v2/mcp?debug=true", None),
            ("http://[::1]:3000/mcp/", None),
            ("https://h/s/swordfish/mcp", Some("https://h/s/[redacted]/mcp")),
            ("https://h/?code=swordfish&swordfish", Some("https://h/?code=[redacted]&[redacted]")),
            ("https://swordfish:x-oauth-basic@h", Some("https://[redacted]@h")),
            ("postgres://me:sword/fish@h/db#x", Some("postgres://[redacted]@h/db#[redacted]")),
            ("sqlserver://h;password=swordfish", Some("[redacted]")),
        ] {
            assert_eq!(safe_url(url), expected.unwrap_or(url));
        }
    }
}
