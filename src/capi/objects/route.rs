//! Following a path from an identifier under a link access list, whose callbacks the engine cannot call.

use std::cell::Cell;
use std::rc::Rc;

use h5keel_engine::Scope;
use h5keel_engine::error::Error;
use h5keel_engine::file::all_follow_link;
use h5keel_engine::open_files::{CallerError, ExternalTerms, LinkHost, Navigator, Rights};
use h5keel_engine::properties::{Driver, FileAccess, LinkAccess};
use h5keel_format::message::Link;
use h5keel_mpi::Communicator;

use super::file::location_of;
use super::link_class::traverse_user_link;
use crate::capi::args::Terminated;
use crate::capi::files::{
    FileState, H5F_ACC_RDWR, H5F_ACC_SWMR_READ, H5F_ACC_SWMR_WRITE, Location, OpenFile, flags_of, open_alone,
    open_file, rights_of,
};
use crate::capi::lists::{AccessList, Builtin, FileAccessList, inspect_list, register_settings, settings_of};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, args};

/// Follows external and user-defined links as one link access list says.
pub struct LinkRules<'a> {
    lib: &'a Library,
    lapl: hid_t,
}

/// How the file of one external link is opened.
pub struct LinkedAccess {
    list: FileAccessList,
    /// The list has the communicator of the link's own file, and the program did not choose that.
    inherits_ranks: bool,
    /// This rank does not wait for the others.
    is_alone: Cell<bool>,
}

impl AsMut<FileAccess> for LinkedAccess {
    fn as_mut(&mut self) -> &mut FileAccess {
        &mut self.list.engine
    }
}

fn communicator_of(list: &FileAccessList) -> Option<&Rc<Communicator>> {
    list.parallel.as_ref().filter(|_| list.engine.driver == Driver::Mpi).map(|parallel| &parallel.communicator)
}

impl LinkHost<FileState> for LinkRules<'_> {
    type Access = LinkedAccess;

    fn terms(&self, group: &Location, name: &[u8], path: &[u8]) -> Result<ExternalTerms<LinkedAccess>> {
        let lib = self.lib;
        let list: AccessList = settings_of(lib, self.lapl)?;
        let is_inherited = list.external_access.is_none();
        let mut access = list.external_access.map_or_else(|| group.file.keeper().access(), |access| *access);
        let inherited = communicator_of(&access).filter(|_| is_inherited).cloned();
        let chosen = list.engine.link.external_writable.map(|writable| c_uint::from(writable) | list.external_swmr);
        let mut flags = chosen.unwrap_or(flags_of(group.file.rights()));
        if let Some(callback) = list.external_callback.function {
            let group_path = group.current_path()?;
            let [a, b, c, d] = &mut <[Terminated; 4]>::default();
            access = lib.lend(register_settings(lib, Builtin::FileAccess, access)?, |fapl| {
                let data = list.external_callback.data;
                // SAFETY: the contract of `H5Pset_elink_cb`.
                let status = unsafe {
                    callback(
                        a.of(&group.file.name),
                        b.of(&group_path),
                        c.of(name),
                        d.of(path),
                        &raw mut flags,
                        fapl,
                        data,
                    )
                };
                ApiError::check_callback("external link", status)?;
                settings_of::<FileAccessList>(lib, fapl)
            })?;
            if flags & !(H5F_ACC_RDWR | H5F_ACC_SWMR_READ | H5F_ACC_SWMR_WRITE) != 0 {
                return Err(ApiError::bad_value("acc_flags", "a link cannot create or truncate a file"));
            }
        }
        let rights = rights_of(flags);
        let inherits_ranks = inherited.zip(communicator_of(&access)).is_some_and(|(old, new)| Rc::ptr_eq(&old, new));
        // Only changing a file needs all ranks, and they have parted ways if they reached the link's file alone.
        let has_parted = group.file.model().ranks() == 1 && group.file.rights().write;
        let is_alone = inherits_ranks && (!rights.write || has_parted || !all_follow_link(group.file.model())?);
        let is_alone = Cell::new(is_alone);
        let access = LinkedAccess { list: access, inherits_ranks, is_alone };
        Ok(ExternalTerms { access, rights, prefix: list.engine.link.external_prefix })
    }

    fn open(&self, name: &[u8], rights: Rights, access: &LinkedAccess) -> Result<Rc<OpenFile>> {
        if !access.is_alone.get() {
            match open_file(self.lib, name, rights, &access.list).map_err(CallerError::into_engine) {
                Ok(file) => return Ok(file),
                // All ranks have found that they follow different links, so each opens its own file.
                Err(Ok(Error::Disagreement { .. })) if access.inherits_ranks => access.is_alone.set(true),
                Err(error) => return Err(error.map_or_else(|own| own, ApiError::from)),
            }
        }
        open_alone(self.lib, name, rights, &access.list)
    }

    fn follow_user_link(&self, group: &Location, link: &Link) -> Result<Location> {
        traverse_user_link(self.lib, group, link, self.lapl)
    }
}

/// `lapl` may be of any class derived from link access.
pub fn route_from(lib: &Library, start: hid_t, lapl: hid_t) -> Result<Navigator<FileState, LinkRules<'_>>> {
    let start = location_of(lib, start)?;
    let max_links = match lapl {
        H5P_DEFAULT => LinkAccess::default().max_links,
        _ => inspect_list(lib, lapl, |access: &LinkAccess| Ok(access.max_links))?,
    };
    Ok(Navigator::new(LinkRules { lib, lapl }, start, max_links))
}

/// The object at a path, found by this rank alone.
///
/// # Safety
/// `path` is null or a string.
pub unsafe fn locate(lib: &Library, start: hid_t, path: *const c_char, lapl: hid_t) -> Result<Location> {
    // SAFETY: the caller's contract.
    route_from(lib, start, lapl)?.find(unsafe { args::name(path, "name") }?, Scope::Private)
}
