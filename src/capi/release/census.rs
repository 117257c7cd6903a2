//! Which release each module of the process was built for, and which of them is calling.
//!
//! A module that was built for stock needs a library with stock's versioned name: stock's own under a preload, or our
//! stand-in. One that was built with our headers needs ours, and those present the newest release.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::series::{Release, Version};
use super::stock::stock_version;
use crate::capi::loaded::{self, Module};

/// The HDF5 that some modules were built for.
pub struct Build {
    pub release: Release,
    /// The soname of the stock library that they were linked with, or `None` for h5keel.
    library: Option<String>,
    version: OnceLock<Version>,
    has_half: OnceLock<bool>,
}

impl Build {
    fn new(release: Release, library: Option<String>) -> Self {
        Self { release, library, version: OnceLock::new(), has_half: OnceLock::new() }
    }

    fn ours() -> Self {
        Self::new(Release::V2, None)
    }

    fn linked_with(name: &str) -> Option<Self> {
        if name.starts_with("libh5keel") {
            return Some(Self::ours());
        }
        Some(Self::new(Release::of_library(name)?, Some(name.to_owned())))
    }

    /// One of HDF5's own libraries is of the release that its name says, and any other of the first that it needs.
    fn of(module: &Module) -> Option<Self> {
        if module.holds_h5keel() {
            // Unless it is the shared library, it was linked with the static one.
            return (!module.name.starts_with("libh5keel.so")).then(Self::ours);
        }
        [&module.name].into_iter().chain(&module.needs).find_map(|name| Self::linked_with(name))
    }

    fn is_like(&self, other: &Self) -> bool {
        self.release == other.release && self.library.is_some() == other.library.is_some()
    }

    /// As the stock library states it. A stand-in states none.
    pub fn version(&self) -> Version {
        *self.version.get_or_init(|| {
            let stated = self.library.as_ref().and_then(|name| stated_version(&loaded::modules(), name, self.release));
            stated.unwrap_or(self.release.newest_version())
        })
    }

    /// Our headers have `_Float16`. Stock exports this name if it was built with that type, and a stand-in never does.
    pub fn has_half(&self) -> bool {
        let Some(name) = &self.library else { return true };
        let exports = |module: &Module| module.name == *name && module.find(c"H5T_NATIVE_FLOAT16_POS_INF_g").is_some();
        *self.has_half.get_or_init(|| loaded::modules().iter().any(exports))
    }
}

/// Stock's Fortran, C++ and high-level libraries have the version of the C library that they need.
fn stated_version(modules: &[Module], name: &str, release: Release) -> Option<Version> {
    let named = |name: &str| modules.iter().find(|module| module.name == name);
    let library = named(name)?;
    let needed = library.needs.iter().filter(|name| Release::of_library(name) == Some(release));
    [library].into_iter().chain(needed.filter_map(|name| named(name))).find_map(stock_version)
}

/// The modules that were built for some HDF5, in the order of loading.
pub struct Census {
    changes: u64,
    members: Vec<(Range<usize>, Arc<Build>)>,
    /// Where h5keel's own code is. Its frames are on the stack whoever calls.
    own: Range<usize>,
    is_mixed: bool,
}

impl Census {
    /// It is taken again whenever a library has come or gone.
    pub fn current() -> Arc<Self> {
        static LAST: Mutex<Option<Arc<Census>>> = Mutex::new(None);
        let changes = loaded::changes();
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|census| census.changes != changes);
        last.get_or_insert_with(|| Arc::new(Self::take(changes, &loaded::modules()))).clone()
    }

    fn take(changes: u64, modules: &[Module]) -> Self {
        let member = |module: &Module| Some((module.addresses.clone(), Arc::new(Build::of(module)?)));
        let members: Vec<_> = modules.iter().filter_map(member).collect();
        // The libraries of one stock installation have different names, but their C library has only one.
        let mut cores = modules.iter().filter(|module| is_core(&module.name));
        let is_mixed = cores.nth(1).is_some() || members.windows(2).any(|pair| !pair[0].1.is_like(&pair[1].1));
        let own = modules.iter().find(|module| module.holds_h5keel()).map(|module| module.addresses.clone());
        Self { changes, members, own: own.unwrap_or_default(), is_mixed }
    }

    pub fn first(&self) -> Arc<Build> {
        self.members.first().map_or_else(|| Arc::new(Build::ours()), |(_, build)| build.clone())
    }

    /// The nearest member on the stack. `None` if there is none, or if all members are like `program` in any case.
    pub fn caller(&self, program: &Build) -> Option<Arc<Build>> {
        if !self.is_mixed && self.members.first().is_none_or(|(_, build)| build.is_like(program)) {
            return None;
        }
        loaded::find_on_stack(|address| {
            let address = Some(address.addr()).filter(|address| !self.own.contains(address))?;
            self.members.iter().find(|(addresses, _)| addresses.contains(&address)).map(|(_, build)| build.clone())
        })
    }
}

/// Whether this is the name of a C library of stock's, and not of one of the libraries on top of it.
fn is_core(name: &str) -> bool {
    Release::of_library(name).is_some() && !["hl", "fortran", "f90", "cpp"].iter().any(|mark| name.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(name: &str, needs: &[&str]) -> Module {
        Module { name: name.into(), needs: needs.iter().map(|&name| name.into()).collect(), ..Module::default() }
    }

    #[test]
    fn a_module_is_of_the_release_that_it_was_linked_with() {
        let release = |name, needs| Build::of(&module(name, needs)).map(|build| build.release);
        assert_eq!(release("", &["libnetcdf.so.19", "libh5keel_fortran.so.0"]), Some(Release::V2));
        assert_eq!(release("libnetcdf.so.19", &["libhdf5_serial_hl.so.100"]), Some(Release::V1_10));
        assert_eq!(release("libhdf5.so.200", &["libh5keel.so.0"]), Some(Release::V1_12));
        assert_eq!(release("libffi.so.8", &["libc.so.6"]), None);
    }

    #[test]
    fn the_stack_is_needed_only_where_builds_differ() {
        let is_mixed = |needs: &[&str], libraries: &[&str]| {
            let libraries = libraries.iter().map(|name| module(name, &[]));
            Census::take(0, &Vec::from_iter([module("", needs)].into_iter().chain(libraries))).is_mixed
        };
        assert!(!is_mixed(&["libh5keel.so.0"], &["libh5keel_fortran.so.0"]));
        assert!(!is_mixed(&["libhdf5_fortran.so.310"], &["libhdf5_fortran.so.310", "libhdf5.so.310"]));
        assert!(is_mixed(&["libh5keel.so.0"], &["libhdf5.so.320"]));
        assert!(is_mixed(&[], &["libhdf5-0d1e2f3a.so.310.5.1", "libhdf5-9a8b7c6d.so.310.2.0"]));
    }
}
