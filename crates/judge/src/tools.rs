//! Stock HDF5's own programs.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Runs a script with the system's Python, whose h5py is on stock HDF5.
pub fn h5py(script: &str, paths: &[impl AsRef<Path>]) -> String {
    output(Command::new("/usr/bin/python3").args(["-c", script]).args(paths.iter().map(AsRef::as_ref)))
}

/// Where stock HDF5 2.2.0 is installed.
pub fn stock2() -> Option<PathBuf> {
    std::env::var_os("H5KEEL_STOCK2").filter(|prefix| !prefix.is_empty()).map(PathBuf::from)
}

/// A tool from each release of stock HDF5 that is at hand.
pub fn stock_tools(name: &str) -> Vec<PathBuf> {
    [name.into()].into_iter().chain(stock2().map(|prefix| prefix.join("bin").join(name))).collect()
}
