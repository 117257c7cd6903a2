//! The one export that is not HDF5's. The `h5keel` command loads the library and calls it; no header declares it.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use h5keel_common::settings::{Backend, Settings};
use h5keel_common::tool::{Entry, Listener, Reply, Request};
use h5keel_engine::Environment;
use h5keel_engine::check::check;
use h5keel_io::{FileSystem, Mount, Posix};
use h5keel_mpi as mpi;
use h5keel_protocol::Solo;

use super::files::variables;
use super::filters::filter_registry;
use super::panics::catch;
use super::release::Release;
use super::types::c_void;
use super::{Library, api_call_or};
use crate::selftest::treatment;

const _: Entry = h5keel_tool;

/// # Safety
/// `request` has `len` bytes, and `listener` may be called with `context` until this returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn h5keel_tool(request: *const u8, len: usize, listener: Listener, context: *mut c_void) {
    let mut tell = |reply: Reply| {
        let bytes = postcard::to_stdvec(&reply).unwrap_or_default();
        // SAFETY: the caller's contract.
        unsafe { listener(bytes.as_ptr(), bytes.len(), context) };
    };
    // SAFETY: the caller's contract.
    let Ok(request) = postcard::from_bytes(unsafe { std::slice::from_raw_parts(request, len) }) else { return };
    // Outside any call, because these use the library and MPI as a program does.
    match request {
        Request::SelfTest(plan) => {
            let last = crate::selftest::run(plan, variables(), &mut |news| tell(Reply::News(news)));
            return tell(last);
        }
        Request::StartMpi => {
            return tell(match mpi::start() {
                Ok((rank, ranks, version)) => Reply::Started { rank, ranks, version },
                Err(error) => Reply::Failed(error.to_string()),
            });
        }
        Request::EndMpi => return mpi::end(),
        _ => {}
    }
    // Inside a call, because a filter's plugin may use the library.
    api_call_or("h5keel_tool", (), |lib| {
        let last = catch(|| Ok(answer(lib, request, &mut tell)));
        tell(last.unwrap_or_else(|error| Reply::Failed(error.to_string())));
        Ok(())
    });
}

fn answer(lib: &Library, request: Request, tell: &mut dyn FnMut(Reply)) -> Reply {
    match request {
        Request::Check { file, data } => check(Rc::new(Posix), file.as_ref(), &filter_registry(lib), data, tell)
            .map_or_else(|error| Reply::Failed(error.to_string()), Reply::Checked),
        Request::Mend(file) => mend(lib, file.as_ref()),
        Request::SiteMpi => Reply::SiteMpi(mpi::SERVES_SITE_MPI),
        Request::Release(name) => Reply::Release(Release::of_library(&name).map(|release| {
            let [major, minor, _] = release.newest_version();
            if major == 1 { format!("1.{minor}") } else { format!("{major}.x") }
        })),
        Request::Directory(path) => directory(&path),
        Request::SelfTest(_) | Request::StartMpi | Request::EndMpi => unreachable!("it is answered outside a call"),
    }
}

fn mend(lib: &Library, file: &Path) -> Reply {
    let (volume, mpi, warned) = Default::default();
    let environment =
        Environment { comm: Rc::new(Solo), volume, variables: variables(), mpi, filters: filter_registry(lib), warned };
    h5keel_engine::mend(environment, file)
        .map_or_else(|error| Reply::Failed(error.to_string()), |count| Reply::Mended { headers: count as u64 })
}

fn directory(name: &OsStr) -> Reply {
    let path = Path::new(name);
    let storage = Settings::parse(variables()).0.storage;
    match path.metadata() {
        _ if h5keel_io::has_driver_prefix(path) => {}
        Ok(facts) if facts.is_dir() => {}
        Ok(_) => return Reply::Failed("it is not a directory".to_owned()),
        Err(error) => return Reply::Failed(error.to_string()),
    }
    let found = Mount::of(path).kind();
    let by_mpi = storage == Backend::MpiIo || h5keel_io::has_driver_prefix(path);
    let taken = FileSystem::told(storage).unwrap_or(found);
    // SAFETY: the path is terminated.
    let may_write = |path: CString| unsafe { libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) == 0 };
    Reply::Directory {
        is_local: found == FileSystem::Local && !h5keel_io::has_driver_prefix(path),
        is_trusted_unduly: !by_mpi && taken.is_coherent() && !found.is_coherent(),
        is_writable: h5keel_io::has_driver_prefix(path) || CString::new(name.as_bytes()).is_ok_and(may_write),
        treatment: treatment((!by_mpi).then_some(taken)),
    }
}
