//! GCC 16's compilers for ARM, from Debian's unstable release, behind the system's GCC 12 driver.
//!
//! They need a newer C library than the system's, so they are unpacked with it and not installed.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use cortune::target::debian::Archive;
use cortune::tune::package::made_once;

use super::{files, output_of};

const PACKAGES: [&str; 10] = [
    "cpp-16-arm-linux-gnueabihf",
    "g++-16-arm-linux-gnueabihf",
    "libgcc-16-dev-armhf-cross",
    "libc6",
    "libisl23",
    "libmpc3",
    "libmpfr6",
    "libgmp10",
    "libzstd1",
    "zlib1g",
];
const TRIPLE: &str = "arm-linux-gnueabihf";

/// The folder to give the driver with `-B`.
pub fn folder() -> Result<PathBuf> {
    made_once("gcc-16-armhf", |scratch| {
        eprintln!("fetching GCC 16 for ARM");
        let host = output_of(Command::new("dpkg").arg("--print-architecture"))?;
        Archive::binaries("sid", host.trim())?.unpack_binaries(&PACKAGES, scratch)?;
        let root = scratch.join("usr");
        let loader = files(&root, "lib/*/ld-linux*").pop().context("libc6 has no loader")?;
        let loader = loader.strip_prefix(&root)?.display();
        let cxx = format!("/usr/{TRIPLE}/include/c++/12");
        let cxx = format!("-isystem {cxx} -isystem {cxx}/{TRIPLE}");
        // The dialect of C that the other compilers take by default.
        for (tool, flags) in [("cc1", "-std=gnu17 -fpermissive"), ("cc1plus", &cxx)] {
            let script = format!(
                r#"#!/bin/sh
root=${{0%/*}} loader=${{0%/*}}/{loader}
exec "$loader" --library-path "${{loader%/*}}" "$root/libexec/gcc-cross/{TRIPLE}/16/{tool}" {flags} \
  -isystem "$root/lib/gcc-cross/{TRIPLE}/16/include" -idirafter /usr/{TRIPLE}/include "$@"
"#
            );
            fs::write(root.join(tool), script)?;
            fs::set_permissions(root.join(tool), Permissions::from_mode(0o755))?;
        }
        Ok(root)
    })
}
