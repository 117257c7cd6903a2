//! H5L: classes of link that a program defines.

use h5keel_format::message::{Link, Target};

use crate::capi::args::Terminated;
use crate::capi::files::Location;
use crate::capi::objects::{H5L_class_t, LinkClasses, id_of_file, register_group, unregistered};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

pub(super) enum Event {
    /// With this creation list.
    Created(hid_t),
    Relinked(Relinking),
    Deleting,
}

fn number(id: c_int) -> Result<u8> {
    u8::try_from(id).map_err(|_| ApiError::bad_value("id", format!("{id} is not a type of link")))
}

/// What `H5Lcreate_ud` links to.
pub(super) fn target(lib: &Library, id: c_int, data: &[u8]) -> Result<Target> {
    let target = Target::of_class(number(id)?, data);
    check_registered(lib, &target).map(|()| target)
}

/// Only its class knows what else must change with a user-defined link, such as the count of its target.
pub(super) fn check_registered(lib: &Library, target: &Target) -> Result<()> {
    let is_user_defined = matches!(target, Target::User { class, .. } if *class != Target::EXTERNAL);
    let is_unknown = is_user_defined && lib.state::<LinkClasses>().of(target).is_none();
    if is_unknown { Err(unregistered()) } else { Ok(()) }
}

/// Tells the class of a link in `group`, if the program has registered it.
pub(super) fn announce(lib: &Library, event: Event, group: &Location, link: &Link) -> Result<()> {
    let Some((class, data)) = lib.state::<LinkClasses>().of(&link.target) else { return Ok(()) };
    let id = if matches!(event, Event::Deleting) {
        id_of_file(lib, &group.file)
    } else {
        register_group(lib, group.clone())
    };
    lib.lend(id, |id| {
        let mut name = Terminated::default();
        let name = name.of(&link.name);
        let value = data.as_ptr().cast();
        let size = data.len();
        // SAFETY: the contract of `H5Lregister`.
        let status = unsafe {
            match event {
                Event::Created(lcpl) => class.create_func.map(|create| create(name, id, value, size, lcpl)),
                Event::Relinked(Relinking::Move) => class.move_func.map(|moved| moved(name, id, value, size)),
                Event::Relinked(Relinking::Copy) => class.copy_func.map(|copied| copied(name, id, value, size)),
                Event::Deleting => class.del_func.map(|delete| delete(name, id, value, size)),
            }
        };
        ApiError::check_callback("link class", status.unwrap_or(0)).map(drop)
    })
}

/// Copies what the class shows of a link's value, and returns its size.
///
/// # Safety
/// `buf` is null or has `size` bytes.
pub(super) unsafe fn query(lib: &Library, link: &Link, buf: *mut c_void, size: size_t) -> Result<usize> {
    // SAFETY: the caller's contract, and that of `H5Lregister`.
    let len = unsafe {
        match lib.state::<LinkClasses>().of(&link.target).and_then(|(class, data)| Some((class.query_func?, data))) {
            Some((query, data)) => {
                query(Terminated::default().of(&link.name), data.as_ptr().cast(), data.len(), buf, size)
            }
            None => args::put_string(buf.cast(), size, b""),
        }
    };
    usize::try_from(len).map_err(|_| ApiError::Callback { what: "link query", status: len as c_int })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lregister(cls: *const H5L_class_t) -> herr_t {
    api_call("H5Lregister", |lib| {
        // SAFETY: the export's contract.
        let class = *unsafe { args::input(cls, "cls") }?;
        match number(class.id)? {
            _ if !(0..=1).contains(&class.version) => Err(ApiError::bad_value("cls", "its version is unknown")),
            _ if class.trav_func.is_none() => Err(ApiError::bad_value("cls", "it has no traversal function")),
            ..Target::EXTERNAL => Err(ApiError::bad_value("cls", "its number is reserved")),
            Target::EXTERNAL => Err(ApiError::Unsupported("replacing the class of external links".into())),
            number => {
                lib.state::<LinkClasses>().0.borrow_mut().insert(number, class);
                Ok(())
            }
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Lunregister(id: c_int) -> herr_t {
    api_call("H5Lunregister", |lib| match number(id)? {
        Target::EXTERNAL => Err(ApiError::Unsupported("removing the class of external links".into())),
        number => lib.state::<LinkClasses>().0.borrow_mut().remove(&number).map(drop).ok_or_else(unregistered),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Lis_registered(id: c_int) -> htri_t {
    api_call("H5Lis_registered", |lib| {
        number(id)
            .map(|number| number == Target::EXTERNAL || lib.state::<LinkClasses>().0.borrow().contains_key(&number))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relinking {
    Move,
    Copy,
}
