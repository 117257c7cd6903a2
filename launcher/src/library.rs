//! The installation's `libh5keel.so`, loaded for the subcommands that need what it knows. That starts no MPI.

#![allow(unsafe_code)]

use std::env;
use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};

use h5keel_common::tool::{Entry, Reply, Request};
use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};

pub const NAME: &str = "libh5keel.so";

/// The installation's `lib`, which is found from where this program is.
///
/// A wheel puts only the command in an environment's `bin`, and the installation in `opt/h5keel`: the environment's own
/// `lib` may hold a stock HDF5.
pub fn directory() -> Result<PathBuf, String> {
    let this = env::current_exe().map_err(|error| format!("cannot tell where h5keel is installed: {error}"))?;
    let prefix = this.ancestors().nth(2).unwrap_or(Path::new("/"));
    let (own, of_wheel) = (prefix.join("lib"), prefix.join("opt/h5keel/lib"));
    Ok(if !own.join(NAME).exists() && of_wheel.join(NAME).exists() { of_wheel } else { own })
}

/// Loads h5keel's library, or an MPI. It is global so that a filter's plugin calls h5keel, and not the
/// stock HDF5 that the plugin may bring along, and so that MPI's own plugins find MPI.
pub fn load(path: &Path) -> Result<unix::Library, String> {
    // SAFETY: the installation's own libraries are trusted, and so is the user's MPI.
    unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }.map_err(|error| unusable(path, &error))
}

fn unusable(path: &Path, error: &libloading::Error) -> String {
    let cause = std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string);
    format!("cannot load {}: {cause}", path.display())
}

pub struct Library {
    pub path: PathBuf,
    loaded: unix::Library,
    entry: Entry,
}

impl Library {
    pub fn load() -> Result<Self, String> {
        let path = directory()?.join(NAME);
        let loaded = load(&path)?;
        // SAFETY: the library is this installation's own, which gives the symbol this type.
        let entry = unsafe { loaded.get::<Entry>(c"h5keel_tool") }.map_err(|error| unusable(&path, &error))?;
        Ok(Self { path, entry: *entry, loaded })
    }

    /// Returns the last reply. Progress, findings and news go to `meanwhile`.
    pub fn follow(&self, request: &Request, mut meanwhile: impl FnMut(Reply)) -> Reply {
        unsafe extern "C" fn listener(bytes: *const u8, len: usize, hear: *mut c_void) {
            // SAFETY: the library passes a whole reply, and the pointer that it was given below.
            unsafe { (*hear.cast::<&mut dyn FnMut(&[u8])>())(std::slice::from_raw_parts(bytes, len)) }
        }
        let mut last = Reply::Failed(format!("{} is of another version than this program", self.path.display()));
        let mut hear: &mut dyn FnMut(&[u8]) = &mut |bytes| match postcard::from_bytes(bytes) {
            Ok(reply @ (Reply::Progress { .. } | Reply::Finding(_) | Reply::News(_))) => meanwhile(reply),
            Ok(reply) => last = reply,
            Err(_) => {}
        };
        let request = postcard::to_stdvec(request).unwrap_or_default();
        // SAFETY: both pointers are good until the call returns.
        unsafe { (self.entry)(request.as_ptr(), request.len(), listener, (&raw mut hear).cast()) };
        last
    }

    pub fn ask(&self, request: &Request) -> Reply {
        self.follow(request, drop)
    }

    pub fn exports(&self, name: &str) -> bool {
        // SAFETY: the address is not used.
        unsafe { self.loaded.get::<*const c_void>(name).is_ok() }
    }

    /// The functions that it exports only to fail by name.
    pub fn unbuilt(&self) -> impl Iterator<Item = &str> {
        // SAFETY: the symbol is a string constant, in a library that stays loaded as long as `self`.
        let names = unsafe { self.loaded.get::<*const c_char>(c"h5keel_unbuilt_names").map(|it| CStr::from_ptr(*it)) };
        names.ok().and_then(|names| names.to_str().ok()).unwrap_or_default().split_whitespace()
    }
}
