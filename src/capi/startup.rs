//! What the shared library does as it is loaded: it looks for reasons why it cannot answer this process.
//!
//! A program that was only given the preload is then started again without it. In any case the user is told.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, io, panic};

use h5keel_common::settings::{Log, Settings, is_first_rank};

use super::files::variables;
use super::loaded::{Module, modules};
use super::release::{Release, Version, stock_version};

/// Called by the constructor in `abi/loader.c`.
#[unsafe(no_mangle)]
extern "C" fn h5keel_examine_process() {
    // The program is not to fail because it could not be examined.
    let _ = panic::catch_unwind(examine);
    // SAFETY: it has no preconditions. A name that was not found is no error of the program's.
    unsafe { libc::dlerror() };
}

fn examine() {
    let modules = modules();
    let stocks: Vec<_> = modules.iter().filter_map(|module| Some((module, stock_version(module)?))).collect();
    let Some(ours) = modules.iter().find(|module| module.holds_h5keel()).filter(|_| !stocks.is_empty()) else { return };
    let program = env::current_exe().unwrap_or_default();
    let program = program.file_name().unwrap_or_default().display();

    // SAFETY: the name is only looked up.
    let answering = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"H5check_version".as_ptr()) };
    if let Some((stock, _)) = stocks.iter().find(|(stock, _)| stock.holds(answering)) {
        let path = stock.path.to_string_lossy();
        return warn(format_args!(
            "{path} is searched before h5keel, so stock HDF5 answers {program}: put `h5keel run` before the program"
        ));
    }
    let Some(obstacle) = stocks.iter().find_map(|&(stock, version)| obstacle(&modules, ours, stock, version)) else {
        return;
    };
    let is_linked = modules.iter().flat_map(|module| &module.needs).any(|name| name.starts_with("libh5keel"));
    // What the program opens later comes after the C library, and a program that has begun must not begin again.
    let is_early = modules.iter().take_while(|module| !module.name.starts_with("libc.so")).any(Module::holds_h5keel);
    if let Some(others) = other_preloads().filter(|_| is_early && !is_linked) {
        warn(format_args!("{program} runs on stock HDF5, because {obstacle}"));
        let error = start_again(&others);
        warn(format_args!("{program} cannot be started again without the preload, and may go wrong: {error}"));
    } else {
        warn(format_args!("{program} may go wrong on h5keel, because {obstacle}"));
    }
}

/// Why h5keel cannot take the place of `stock`.
fn obstacle(modules: &[Module], ours: &Module, stock: &Module, version: Version) -> Option<String> {
    let [major, minor, _] = version;
    if [major, minor] < [1, 10] {
        return Some(format!("it loads HDF5 {major}.{minor}, and h5keel has the interfaces of 1.10 and later"));
    }
    // Stock's private functions work on its own state, and know nothing of h5keel's identifiers.
    let is_private = |name: &CStr| ours.find(name).is_none() && stock.find(name).is_some();
    modules.iter().filter(|module| !is_layer_of_stock(module)).find_map(|module| {
        let name = module.imports("H5").into_iter().find(|name| is_private(name))?;
        let user = if module.path.is_empty() { "it" } else { &module.name };
        Some(format!("{user} uses {}, which is private to stock", name.to_string_lossy()))
    })
}

/// Stock's high-level, Fortran and C++ libraries run on top of h5keel or not at all. The library of its tools does not.
fn is_layer_of_stock(module: &Module) -> bool {
    Release::of_library(&module.name).is_some() && !module.name.contains("tools")
}

/// `LD_PRELOAD` without h5keel, if h5keel is in it.
fn other_preloads() -> Option<OsString> {
    let list = env::var_os("LD_PRELOAD")?;
    let is_ours = |path: &&[u8]| path.rsplit(|&byte| byte == b'/').next().is_some_and(is_our_file);
    let paths = list.as_bytes().split(|byte| b": ".contains(byte)).filter(|path| !path.is_empty());
    let (ours, others): (Vec<_>, Vec<_>) = paths.partition(is_ours);
    (!ours.is_empty()).then(|| OsStr::from_bytes(&others.join(&b':')).to_owned())
}

fn is_our_file(name: &[u8]) -> bool {
    name.starts_with(b"libh5keel.so")
}

/// Returns only if it fails. The kernel's record of the command is right even for a program started through `ld.so`.
fn start_again(preloads: &OsStr) -> io::Error {
    let (program, line) = match env::current_exe().and_then(|program| Ok((program, fs::read("/proc/self/cmdline")?))) {
        Ok(both) => both,
        Err(error) => return error,
    };
    let mut words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0).map(OsStr::from_bytes);
    let mut command = Command::new(program);
    command.arg0(words.next().unwrap_or_default()).args(words).env_remove("LD_PRELOAD");
    if !preloads.is_empty() {
        command.env("LD_PRELOAD", preloads);
    }
    command.exec()
}

fn warn(line: std::fmt::Arguments<'_>) {
    if is_first_rank() {
        Settings::parse(variables()).0.say(Log::Warn, line);
    }
}
