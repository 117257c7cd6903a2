//! H5G: the calls of HDF5 1.6 that H5L and H5O replaced.

use std::ffi::c_ulong;

use h5keel_engine::{Indexing, Scope};
use h5keel_format::message::Target;

use crate::capi::args::Terminated;
use crate::capi::failure::Failure;
use crate::capi::h5l::class::Relinking;
use crate::capi::h5l::query;
use crate::capi::iteration::iterate;
use crate::capi::objects::{locate, location_of, register_group, route_from};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, args, h5l, h5o};

pub type H5G_obj_t = c_int;
const H5G_LINK: H5G_obj_t = 3;
const H5G_UDLINK: H5G_obj_t = 4;

pub type H5G_iterate_t =
    Option<unsafe extern "C" fn(group: hid_t, name: *const c_char, op_data: *mut c_void) -> herr_t>;

#[repr(C)]
#[derive(Default)]
pub struct H5O_stat_t {
    pub size: hsize_t,
    pub free: hsize_t,
    pub nmesgs: c_uint,
    pub nchunks: c_uint,
}

#[repr(C)]
#[derive(Default)]
pub struct H5G_stat_t {
    pub fileno: [c_ulong; 2],
    pub objno: [c_ulong; 2],
    pub nlink: c_uint,
    pub r#type: H5G_obj_t,
    pub mtime: i64,
    pub linklen: size_t,
    pub ohdr: H5O_stat_t,
}

const DEFAULTS: [hid_t; 2] = [H5P_DEFAULT; 2];
const LINK: Failure = Failure::new(Major::SYM, Minor::CANTINIT, "unable to create link");
const MOVE: Failure = Failure::new(Major::SYM, Minor::CANTMOVE, "couldn't move link");

unsafe fn link(lib: &Library, class: c_int, from: (hid_t, *const c_char), to: (hid_t, *const c_char)) -> Result<()> {
    let start = if to.0 == h5l::H5L_SAME_LOC { from.0 } else { to.0 };
    // SAFETY: the caller's contract.
    unsafe {
        match args::choice(class, &[(0, Target::HARD), (1, Target::SOFT)], "type")? {
            Target::HARD => h5l::create_hard(lib, from, to, DEFAULTS),
            _ => h5l::create(lib, (start, to.1), Target::Soft(args::name(from.1, "cur_name")?.into()), DEFAULTS),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Glink(
    loc_id: hid_t,
    r#type: c_int,
    cur_name: *const c_char,
    new_name: *const c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    LINK.call("H5Glink", |lib| unsafe { link(lib, r#type, (loc_id, cur_name), (loc_id, new_name)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Glink2(
    cur_loc: hid_t,
    cur_name: *const c_char,
    r#type: c_int,
    new_loc: hid_t,
    new_name: *const c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    LINK.call("H5Glink2", |lib| unsafe { link(lib, r#type, (cur_loc, cur_name), (new_loc, new_name)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gmove(loc_id: hid_t, src_name: *const c_char, dst_name: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    MOVE.call("H5Gmove", |lib| unsafe {
        h5l::relink(lib, Relinking::Move, (loc_id, src_name), (loc_id, dst_name), DEFAULTS)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gmove2(
    src_loc: hid_t,
    src_name: *const c_char,
    dst_loc: hid_t,
    dst_name: *const c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    MOVE.call("H5Gmove2", |lib| unsafe {
        h5l::relink(lib, Relinking::Move, (src_loc, src_name), (dst_loc, dst_name), DEFAULTS)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gunlink(loc_id: hid_t, name: *const c_char) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTDELETE, "couldn't delete link");
    // SAFETY: the export's contract.
    FAILURE.call("H5Gunlink", |lib| unsafe { h5l::delete(lib, loc_id, name, H5P_DEFAULT) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_linkval(loc_id: hid_t, name: *const c_char, size: size_t, buf: *mut c_char) -> herr_t {
    const FAILURE: Failure =
        Failure::new(Major::SYM, Minor::CANTGET, "unable to get link value").formerly(Minor::NOTFOUND);
    // SAFETY: the export's contract.
    FAILURE.call("H5Gget_linkval", |lib| unsafe {
        query::put_value(lib, &query::by_name(lib, loc_id, name, H5P_DEFAULT)?, buf.cast(), size)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gset_comment(loc_id: hid_t, name: *const c_char, comment: *const c_char) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTSET, "unable to set comment value");
    // SAFETY: the export's contract.
    FAILURE.call("H5Gset_comment", |lib| unsafe { h5o::set_comment(lib, loc_id, name, comment, H5P_DEFAULT) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_comment(
    loc_id: hid_t,
    name: *const c_char,
    bufsize: size_t,
    buf: *mut c_char,
) -> c_int {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTGET, "unable to get comment value");
    // SAFETY: the export's contract.
    FAILURE.call("H5Gget_comment", |lib| unsafe {
        Ok(args::put_comment(buf, bufsize, locate(lib, loc_id, name, H5P_DEFAULT)?.node.object()?.comment()) as c_int)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Giterate(
    loc_id: hid_t,
    name: *const c_char,
    idx: *mut c_int,
    op: H5G_iterate_t,
    op_data: *mut c_void,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::BADITER, "error iterating over group's links");
    // SAFETY: the export's contract.
    FAILURE.call("H5Giterate", |lib| unsafe {
        let op = op.ok_or(ApiError::Null("op"))?;
        let group = locate(lib, loc_id, name, H5P_DEFAULT)?;
        let first = idx.as_ref().copied().unwrap_or(0);
        let mut next = hsize_t::try_from(first).map_err(|_| ApiError::bad_value("idx", "it is negative"))?;
        let links = group.node.listed_links(Indexing::BY_NAME)?;
        let mut name = Terminated::default();
        let outcome = lib.lend(register_group(lib, group), |id| {
            iterate(links.count(), &raw mut next, |index| Ok(op(id, name.of(&links.nth(index)?.name), op_data)))
        });
        args::put_optional(idx, next as c_int);
        outcome
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_num_objs(loc_id: hid_t, num_objs: *mut hsize_t) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTGET, "unable to get group info");
    // SAFETY: the export's contract.
    FAILURE.call("H5Gget_num_objs", |lib| unsafe {
        args::put(num_objs, location_of(lib, loc_id)?.node.link_count()?, "num_objs")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_objname_by_idx(
    loc_id: hid_t,
    idx: hsize_t,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTGET, "can't get object name");
    FAILURE.call("H5Gget_objname_by_idx", |lib| {
        let links = location_of(lib, loc_id)?.node.listed_links(Indexing::BY_NAME)?;
        // SAFETY: the export's contract.
        Ok(unsafe { args::put_string(name, size, &links.nth(idx)?.name) })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Gget_objtype_by_idx(loc_id: hid_t, idx: hsize_t) -> H5G_obj_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::BADTYPE, "can't get object info");
    FAILURE.call("H5Gget_objtype_by_idx", |lib| {
        let route = route_from(lib, loc_id, H5P_DEFAULT)?;
        let group = &route.start.node;
        Ok(match group.listed_links(Indexing::BY_NAME)?.nth(idx)?.target {
            // From 1.12 on, stock follows the link.
            Target::Soft(_) | Target::External { .. } | Target::User { .. } if release() >= Release::V1_12 => {
                route.find_nth(b".", Indexing::BY_NAME, idx)?.node.object()?.kind() as H5G_obj_t
            }
            Target::Hard(addr) => group.at(addr).object()?.kind() as H5G_obj_t,
            Target::Soft(_) => H5G_LINK,
            _ => H5G_UDLINK,
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_objinfo(
    loc_id: hid_t,
    name: *const c_char,
    follow_link: hbool_t,
    statbuf: *mut H5G_stat_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTGET, "can't get info for object");
    FAILURE.call("H5Gget_objinfo", |lib| {
        // SAFETY: the export's contract.
        let name = unsafe { args::name(name, "name") }?;
        let route = route_from(lib, loc_id, H5P_DEFAULT)?;
        let stat = match route.find_link(name, Scope::Private)? {
            (group, Some(link)) if !follow_link && !matches!(link.target, Target::Hard(_)) => H5G_stat_t {
                fileno: [group.file.number(), 0],
                r#type: if matches!(link.target, Target::Soft(_)) { H5G_LINK } else { H5G_UDLINK },
                linklen: query::value_size(lib, &link)?,
                ..H5G_stat_t::default()
            },
            _ => {
                let found = route.find(name, Scope::Private)?;
                let (object, header) = (found.node.object()?, found.node.header_size()?);
                H5G_stat_t {
                    fileno: [found.file.number(), 0],
                    objno: [found.node.addr, 0],
                    nlink: found.node.hard_links()?,
                    r#type: object.kind() as H5G_obj_t,
                    mtime: found.node.times()?.change.into(),
                    linklen: 0,
                    ohdr: H5O_stat_t {
                        size: header.total,
                        free: 0,
                        nmesgs: header.messages as c_uint,
                        nchunks: header.chunks as c_uint,
                    },
                }
            }
        };
        // SAFETY: the export's contract.
        unsafe { args::put_optional(statbuf, stat) };
        Ok(())
    })
}
