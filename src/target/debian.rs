//! Fetches Debian packages by name, without root and without touching the system's lists.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// A failed command is quoted from this many lines before its end.
const LINES_QUOTED: usize = 15;

/// One release of Debian, on the mirror that this machine's apt uses.
pub struct Archive {
    state: TempDir,
    architecture: Option<String>,
}

impl Archive {
    /// Reads the list of source packages of `release`, such as `bookworm`.
    pub fn sources(release: &str) -> Result<Self> {
        Self::open("deb-src", release, None)
    }

    /// Reads the list of binary packages of `release` for `architecture`, such as `armhf`.
    pub fn binaries(release: &str, architecture: &str) -> Result<Self> {
        Self::open("deb", release, Some(architecture))
    }

    fn open(kind: &str, release: &str, architecture: Option<&str>) -> Result<Self> {
        let state = tempfile::tempdir()?;
        let entry = format!("{kind} [signed-by={KEYRING}] {} {release} main\n", mirror(release)?);
        fs::write(state.path().join("sources.list"), entry)?;
        fs::write(state.path().join("status"), "")?;
        for folder in ["lists/partial", "cache/archives/partial", "nothing"] {
            fs::create_dir_all(state.path().join(folder))?;
        }
        let archive = Self { state, architecture: architecture.map(str::to_owned) };
        // The system's hooks would update, or empty, the system's own caches.
        fs::write(
            archive.state.path().join("apt.conf"),
            "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n",
        )?;
        run(archive.apt().args(["update", "--error-on=any"]))
            .with_context(|| format!("cannot read the package list of Debian {release}"))?;
        Ok(archive)
    }

    fn apt(&self) -> Command {
        let mut command = Command::new("apt-get");
        command.arg("-qq").arg("-c").arg(self.state.path().join("apt.conf"));
        let paths = [
            ("Dir::Etc::SourceList", "sources.list"),
            ("Dir::Etc::SourceParts", "nothing"),
            ("Dir::State::Lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::Cache", "cache"),
        ];
        for (option, path) in paths {
            command.arg(format!("-o{option}={}", self.state.path().join(path).display()));
        }
        command.args([
            "-oAcquire::Retries=3",
            "-oAcquire::Languages=none",
            "-oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
        ]);
        if let Some(architecture) = &self.architecture {
            command.arg(format!("-oAPT::Architecture={architecture}"));
            command.arg(format!("-oAPT::Architectures={architecture}"));
        }
        command
    }

    /// Unpacks a source package, with Debian's patches, as the new folder `folder`.
    pub fn unpack_source(&self, package: &str, folder: &Path) -> Result<()> {
        let download = tempfile::tempdir_in(self.state.path())?;
        extract_source(&self.fetch_source(package, download.path())?, folder)
    }

    /// Puts the files of a source package into the empty folder `folder`, and returns its `.dsc`.
    pub(super) fn fetch_source(&self, package: &str, folder: &Path) -> Result<PathBuf> {
        run(self.apt().args(["source", "--download-only", package]).current_dir(folder))?;
        files(folder, "dsc")?.pop().with_context(|| format!("apt fetched no source for {package}"))
    }

    /// Unpacks the files of binary packages under `root`, without installing them.
    pub fn unpack_binaries(&self, packages: &[&str], root: &Path) -> Result<()> {
        let download = tempfile::tempdir_in(self.state.path())?;
        run(self.apt().arg("download").args(packages).current_dir(&download))?;
        for package in files(download.path(), "deb")? {
            run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(root))?;
        }
        Ok(())
    }
}

/// Unpacks the source package that a `.dsc` describes as the new folder `folder`.
pub(super) fn extract_source(description: &Path, folder: &Path) -> Result<()> {
    run(Command::new("dpkg-source").arg("--extract").arg(description).arg(folder)).map(drop)
}

fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    Ok(paths
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect())
}

/// The address in apt's own configuration of Debian's main archive, or of its security updates.
fn mirror(release: &str) -> Result<String> {
    let format = "$(REPO_URI) $(RELEASE) $(COMPONENT)";
    let targets = run(Command::new("apt-get").args([
        "indextargets",
        "--no-release-info",
        "--format",
        format,
    ]))?;
    let system = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let codename = system.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    let suffix = if release.ends_with("-security") { "-security" } else { "" };
    pick_mirror(&targets, &format!("{}{suffix}", codename.unwrap_or_default()))
        .filter(|_| Path::new(KEYRING).exists())
        .map(str::to_owned)
        .context("apt is not set up with a Debian mirror")
}

/// Other vendors also name their suites after the release, but seldom their folder after Debian.
fn pick_mirror<'a>(targets: &'a str, codename: &str) -> Option<&'a str> {
    let candidates =
        targets.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [address, release, "main"] if [codename, "stable", "oldstable"].contains(&release) => {
                Some((release != codename, address))
            }
            _ => None,
        });
    let best =
        candidates.min_by_key(|(by_alias, address)| (!address.contains("debian"), *by_alias));
    best.map(|(_, address)| address)
}

/// Runs a command, and returns its output. An error quotes the end of what it printed.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let printed = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{name} failed:\n{}", tail(&printed));
    Ok(stdout.into_owned())
}

pub(crate) fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES_QUOTED)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_archive_is_told_from_security_updates_and_other_vendors() {
        let targets = "https://vendor.example/linux/debian/ bookworm stable\n\
                       https://other.example/apt/ bookworm main\n\
                       http://mirror.example/debian-security/ bookworm-security main\n\
                       http://mirror.example/debian/ bookworm main\n";
        assert_eq!(pick_mirror(targets, "bookworm"), Some("http://mirror.example/debian/"));
        assert_eq!(pick_mirror(targets, "noble"), None);
    }
}
