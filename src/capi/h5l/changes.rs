//! H5L: creating, moving, copying and deleting links. All of these are structural.

use std::rc::Rc;

use h5keel_engine::Scope;
use h5keel_format::message::{Link, Target};
use rustc_hash::FxHashSet;

use super::class;
use super::class::Relinking;
use crate::capi::failure::Failure;
use crate::capi::files::Location;
use crate::capi::iteration::indexing;
use crate::capi::lists::settings_of;
use crate::capi::objects::{open_places, route_from};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, args};

pub const H5L_SAME_LOC: hid_t = 0;

/// An identifier, and a path from it.
type Path = (hid_t, *const c_char);

const DELETE: Failure = Failure::new(Major::LINK, Minor::CANTDELETE, "unable to synchronously delete link");

/// Either of two identifiers may stand for the other.
fn both(first: hid_t, second: hid_t) -> Result<[hid_t; 2]> {
    match (first, second) {
        (H5L_SAME_LOC, H5L_SAME_LOC) => Err(ApiError::bad_value("loc_id", "both locations are H5L_SAME_LOC")),
        (H5L_SAME_LOC, id) | (id, H5L_SAME_LOC) => Ok([id; 2]),
        _ => Ok([first, second]),
    }
}

/// A link that is not a hard one.
pub(in crate::capi) unsafe fn create(lib: &Library, at: Path, target: Target, [lcpl, lapl]: [hid_t; 2]) -> Result<()> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(at.1, "link_name") }?;
    let route = route_from(lib, at.0, lapl)?;
    let creation = settings_of(lib, lcpl)?;
    let spot = route.prepare(name, &creation)?;
    let link = Link::new(spot.name(), target);
    let group = spot.link(link.target.clone())?;
    class::announce(lib, class::Event::Created(lcpl), &route.locate(group), &link)
}

pub(in crate::capi) unsafe fn create_hard(lib: &Library, from: Path, to: Path, lists: [hid_t; 2]) -> Result<()> {
    let [source, destination] = both(from.0, to.0)?;
    // SAFETY: the caller's contract.
    unsafe {
        let object = route_from(lib, source, lists[1])?.find(args::name(from.1, "cur_name")?, Scope::Structural)?;
        link_object(lib, &object, (destination, to.1), lists).map(drop)
    }
}

/// Returns the object with its new path.
pub(in crate::capi) unsafe fn link_object(
    lib: &Library,
    object: &Location,
    at: Path,
    [lcpl, lapl]: [hid_t; 2],
) -> Result<Location> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(at.1, "new_name") }?;
    let route = route_from(lib, at.0, lapl)?;
    route.prepare(name, &settings_of(lib, lcpl)?)?.link_object(&object.node)?;
    Ok(route.named(object.node.clone(), name))
}

/// What was stored as "a//b/" reads back as "a/b".
fn tidied(path: &[u8]) -> Vec<u8> {
    let mut path = path.to_vec();
    path.dedup_by(|next, byte| (*byte, *next) == (b'/', b'/'));
    path.truncate(path.len() - usize::from(path.len() > 1 && path.ends_with(b"/")));
    path
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lcreate_hard(
    cur_loc: hid_t,
    cur_name: *const c_char,
    new_loc: hid_t,
    new_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTCREATE, "unable to synchronously create hard link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lcreate_hard", |lib| unsafe {
        create_hard(lib, (cur_loc, cur_name), (new_loc, new_name), [lcpl, lapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lcreate_soft(
    link_target: *const c_char,
    loc_id: hid_t,
    link_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTCREATE, "unable to synchronously create soft link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lcreate_soft", |lib| unsafe {
        create(lib, (loc_id, link_name), Target::Soft(tidied(args::name(link_target, "link_target")?)), [lcpl, lapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lcreate_external(
    file_name: *const c_char,
    obj_name: *const c_char,
    loc_id: hid_t,
    link_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTINIT, "unable to create external link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lcreate_external", |lib| unsafe {
        let file = args::name(file_name, "file_name")?.into();
        let path = tidied(args::name(obj_name, "obj_name")?);
        create(lib, (loc_id, link_name), Target::External { file, path }, [lcpl, lapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lcreate_ud(
    loc_id: hid_t,
    link_name: *const c_char,
    link_type: c_int,
    udata: *const c_void,
    udata_size: size_t,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTINIT, "unable to create link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lcreate_ud", |lib| unsafe {
        let target = class::target(lib, link_type, args::array(udata.cast(), udata_size, "udata")?)?;
        create(lib, (loc_id, link_name), target, [lcpl, lapl])
    })
}

pub(in crate::capi) unsafe fn relink(
    lib: &Library,
    how: Relinking,
    from: Path,
    to: Path,
    [lcpl, lapl]: [hid_t; 2],
) -> Result<()> {
    let [source, destination] = both(from.0, to.0)?;
    let creation = settings_of(lib, lcpl)?;
    let (source, destination) = (route_from(lib, source, lapl)?, route_from(lib, destination, lapl)?);
    // SAFETY: the caller's contract.
    let (old, new) = unsafe { (args::name(from.1, "src_name")?, args::name(to.1, "dst_name")?) };
    let (group, link) = source.link(old, Scope::Structural)?;
    let spot = destination.prepare(new, &creation)?;
    let renamed = Link::new(spot.name(), link.target.clone());
    let announce = |parent| class::announce(lib, class::Event::Relinked(how), &destination.locate(parent), &renamed);
    class::check_registered(lib, &link.target)?;
    if how == Relinking::Copy {
        return announce(spot.copy_link(&group.node, &link)?);
    }
    if let Target::User { .. } = link.target {
        // The class may refuse either half of the move, and the link then stays where it was.
        let parent = spot.copy_link(&group.node, &link)?;
        let moved = announce(parent.clone()).and_then(|()| remove(lib, &group, &link));
        moved.inspect_err(|_| drop(parent.unlink(&renamed.name)))?;
    } else {
        spot.take_link(&group.node, &link)?;
    }
    if let (Some(old), Some(new)) = (source.start.path_to(old), destination.start.path_to(new)) {
        rename_open_objects(lib, &group, &old, &new);
    }
    Ok(())
}

fn rename_open_objects(lib: &Library, near: &Location, old: &[u8], new: &[u8]) {
    let top = near.file.topmost().number();
    let affected = open_places(lib).filter(|(_, place)| place.borrow().file.topmost().number() == top);
    // An attribute may share the place of its object, which must move only once.
    let mut moved = FxHashSet::default();
    affected.filter(|(_, place)| moved.insert(Rc::as_ptr(place))).for_each(|(_, place)| place.follow_move(old, new));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lmove(
    src_loc: hid_t,
    src_name: *const c_char,
    dst_loc: hid_t,
    dst_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTMOVE, "unable to move link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lmove", |lib| unsafe {
        relink(lib, Relinking::Move, (src_loc, src_name), (dst_loc, dst_name), [lcpl, lapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lcopy(
    src_loc: hid_t,
    src_name: *const c_char,
    dst_loc: hid_t,
    dst_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTMOVE, "unable to copy link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lcopy", |lib| unsafe {
        relink(lib, Relinking::Copy, (src_loc, src_name), (dst_loc, dst_name), [lcpl, lapl])
    })
}

fn remove(lib: &Library, group: &Location, link: &Link) -> Result<()> {
    class::check_registered(lib, &link.target)?;
    class::announce(lib, class::Event::Deleting, group, link)?;
    Ok(group.node.unlink(&link.name).map(drop)?)
}

pub(in crate::capi) unsafe fn delete(lib: &Library, loc_id: hid_t, name: *const c_char, lapl: hid_t) -> Result<()> {
    // SAFETY: the caller's contract.
    let (group, link) = route_from(lib, loc_id, lapl)?.link(unsafe { args::name(name, "name") }?, Scope::Structural)?;
    remove(lib, &group, &link)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ldelete(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> herr_t {
    // SAFETY: the export's contract.
    DELETE.call("H5Ldelete", |lib| unsafe { delete(lib, loc_id, name, lapl) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ldelete_by_idx(
    loc_id: hid_t,
    group_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    lapl: hid_t,
) -> herr_t {
    DELETE.call("H5Ldelete_by_idx", |lib| {
        // SAFETY: the export's contract.
        let group =
            route_from(lib, loc_id, lapl)?.find(unsafe { args::name(group_name, "group_name") }?, Scope::Structural)?;
        let link = group.node.listed_links(indexing(idx_type, order)?)?.nth(n)?.clone();
        remove(lib, &group, &link)
    })
}
