//! H5L: asking about links, one at a time or through a callback.

use h5keel_engine::open_files::Mounted;
use h5keel_engine::{Indexing, Scope, Visit};
use h5keel_format::message::{Link, Target};

use super::class;
use crate::capi::args::Terminated;
use crate::capi::failure::Failure;
use crate::capi::files::Location;
use crate::capi::iteration::{indexing, iterate};
use crate::capi::objects::{locate, location_of, register_group, route_from};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, args};

#[repr(C)]
pub struct H5L_info1_t {
    pub r#type: c_int,
    pub corder_valid: hbool_t,
    pub corder: i64,
    pub cset: c_int,
    /// A hard link's address, or the size of another's value.
    pub u: u64,
}

/// Its union is a token, which begins with the address: so it is the older structure and eight zeros.
#[repr(C)]
pub struct H5L_info2_t {
    pub start: H5L_info1_t,
    pub rest_of_token: u64,
}

pub type H5L_iterate1_t = Option<unsafe extern "C" fn(hid_t, *const c_char, *const H5L_info1_t, *mut c_void) -> herr_t>;
pub type H5L_iterate2_t = Option<unsafe extern "C" fn(hid_t, *const c_char, *const H5L_info2_t, *mut c_void) -> herr_t>;

type Operator<I> = Option<unsafe extern "C" fn(hid_t, *const c_char, *const I, *mut c_void) -> herr_t>;

impl From<H5L_info1_t> for H5L_info2_t {
    fn from(start: H5L_info1_t) -> Self {
        Self { start, rest_of_token: 0 }
    }
}

const DESCRIBE: Failure = Failure::new(Major::LINK, Minor::CANTGET, "unable to get link info");
const VALUE: Failure = Failure::new(Major::LINK, Minor::CANTGET, "unable to get link value");
const ITERATE: Failure = Failure::new(Major::LINK, Minor::BADITER, "link iteration failed");
const VISIT: Failure = Failure::new(Major::LINK, Minor::BADITER, "link visitation failed");

fn info<I: From<H5L_info1_t>>(lib: &Library, link: &Link) -> Result<I> {
    Ok(I::from(H5L_info1_t {
        r#type: link.target.class().into(),
        corder_valid: link.order.is_some(),
        corder: link.order.unwrap_or(0) as i64,
        cset: link.charset as c_int,
        u: if let Target::Hard(addr) = link.target { addr } else { value_size(lib, link)? as u64 },
    }))
}

pub(in crate::capi) fn value_size(lib: &Library, link: &Link) -> Result<usize> {
    match &link.target {
        Target::Hard(_) => Ok(0),
        Target::Soft(path) => Ok(path.len() + 1),
        Target::External { file, path } => Ok(file.len() + path.len() + 3),
        Target::User { class: Target::EXTERNAL, data } => Ok(data.len()),
        // SAFETY: null is allowed.
        Target::User { .. } => unsafe { class::query(lib, link, std::ptr::null_mut(), 0) },
    }
}

/// # Safety
/// `buf` is null or has `size` bytes.
pub(in crate::capi) unsafe fn put_value(lib: &Library, link: &Link, buf: *mut c_void, size: size_t) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match &link.target {
            Target::Hard(_) => {
                return Err(ApiError::refused(
                    Major::LINK,
                    Minor::BADTYPE,
                    "object is not a symbolic or user-defined link",
                ));
            }
            Target::Soft(path) => _ = args::put_string(buf.cast(), size, path),
            Target::External { file, path } => {
                let value = [&[0][..], file, &[0], path, &[0]].concat();
                args::put_array(buf.cast(), &value[..value.len().min(size)]);
            }
            Target::User { class: Target::EXTERNAL, data } => {
                args::put_array(buf.cast(), &data[..data.len().min(size)])
            }
            Target::User { .. } => _ = class::query(lib, link, buf, size)?,
        }
    }
    Ok(())
}

pub(in crate::capi) unsafe fn by_name(lib: &Library, loc_id: hid_t, name: *const c_char, lapl: hid_t) -> Result<Link> {
    // SAFETY: the caller's contract.
    Ok(route_from(lib, loc_id, lapl)?.link(unsafe { args::name(name, "name") }?, Scope::Private)?.1)
}

fn by_index(group: &Location, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t) -> Result<Link> {
    Ok(group.node.listed_links(indexing(idx_type, order)?)?.nth(n)?.clone())
}

/// Fails if a group on the way is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lexists(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> htri_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTGET, "unable to synchronously check link existence");
    FAILURE.call("H5Lexists", |lib| {
        // SAFETY: the export's contract.
        let name = unsafe { args::name(name, "name") }?;
        let route = route_from(lib, loc_id, lapl)?;
        Ok(name == b"/" || route.find_link(name, Scope::Private)?.1.is_some())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lget_val(
    loc_id: hid_t,
    name: *const c_char,
    buf: *mut c_void,
    size: size_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    VALUE.call("H5Lget_val", |lib| unsafe { put_value(lib, &by_name(lib, loc_id, name, lapl)?, buf, size) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lget_val_by_idx(
    loc_id: hid_t,
    group_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    buf: *mut c_void,
    size: size_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    VALUE.call("H5Lget_val_by_idx", |lib| unsafe {
        put_value(lib, &by_index(&locate(lib, loc_id, group_name, lapl)?, idx_type, order, n)?, buf, size)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lget_name_by_idx(
    loc_id: hid_t,
    group_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    name: *mut c_char,
    size: size_t,
    lapl: hid_t,
) -> ssize_t {
    const FAILURE: Failure = Failure::new(Major::LINK, Minor::CANTGET, "unable to get link name");
    // SAFETY: the export's contract.
    FAILURE.call("H5Lget_name_by_idx", |lib| unsafe {
        Ok(args::put_string(name, size, &by_index(&locate(lib, loc_id, group_name, lapl)?, idx_type, order, n)?.name))
    })
}

/// The callback sees the links as they were when the iteration began.
unsafe fn iterate_links<I: From<H5L_info1_t>>(
    lib: &Library,
    group: Location,
    indexing: Indexing,
    idx: *mut hsize_t,
    op: Operator<I>,
    op_data: *mut c_void,
) -> Result<herr_t> {
    let op = op.ok_or(ApiError::Null("op"))?;
    let links = group.node.listed_links(indexing)?;
    let mut name = Terminated::default();
    // SAFETY: the caller's contract.
    lib.lend(register_group(lib, group), |id| unsafe {
        iterate(links.count(), idx, |index| {
            let link = links.nth(index)?;
            Ok(op(id, name.of(&link.name), &info(lib, link)?, op_data))
        })
    })
}

unsafe fn visit_links<I: From<H5L_info1_t>>(
    lib: &Library,
    group: Location,
    indexing: Indexing,
    op: Operator<I>,
    op_data: *mut c_void,
) -> Result<herr_t> {
    group.node.object()?.links()?;
    let op = op.ok_or(ApiError::Null("op"))?;
    let mut visit = Visit::new(&group.node, indexing);
    let mut path = Terminated::default();
    let files = Mounted::new(&group.file);
    lib.lend(register_group(lib, group), |id| {
        let mut status = 0;
        while status == 0
            && let Some(step) = visit.step_through(&files)?
        {
            // SAFETY: the caller's contract.
            status = unsafe { op(id, path.of(step.path), &info(lib, step.link)?, op_data) };
        }
        ApiError::check_callback("iteration", status)
    })
}

/// Defines the calls that give one version of a link's information.
macro_rules! with_info {
    ($info:ty, $iterating:expr; $get:ident, $get_by_idx:ident, $iterate:ident, $iterate_by_name:ident, $visit:ident, $visit_by_name:ident) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(loc_id: hid_t, name: *const c_char, linfo: *mut $info, lapl: hid_t) -> herr_t {
            // SAFETY: the export's contract.
            DESCRIBE.call(stringify!($get), |lib| unsafe {
                info(lib, &by_name(lib, loc_id, name, lapl)?).map(|info| args::put_optional(linfo, info))
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get_by_idx(
            loc_id: hid_t,
            group_name: *const c_char,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            n: hsize_t,
            linfo: *mut $info,
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            DESCRIBE.call(stringify!($get_by_idx), |lib| unsafe {
                let link = by_index(&locate(lib, loc_id, group_name, lapl)?, idx_type, order, n)?;
                info(lib, &link).map(|info| args::put_optional(linfo, info))
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $iterate(
            group_id: hid_t,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            idx: *mut hsize_t,
            op: Operator<$info>,
            op_data: *mut c_void,
        ) -> herr_t {
            // SAFETY: the export's contract.
            $iterating.call(stringify!($iterate), |lib| unsafe {
                iterate_links(lib, location_of(lib, group_id)?, indexing(idx_type, order)?, idx, op, op_data)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $iterate_by_name(
            loc_id: hid_t,
            group_name: *const c_char,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            idx: *mut hsize_t,
            op: Operator<$info>,
            op_data: *mut c_void,
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            ITERATE.call(stringify!($iterate_by_name), |lib| unsafe {
                iterate_links(lib, locate(lib, loc_id, group_name, lapl)?, indexing(idx_type, order)?, idx, op, op_data)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $visit(
            group_id: hid_t,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            op: Operator<$info>,
            op_data: *mut c_void,
        ) -> herr_t {
            // SAFETY: the export's contract.
            VISIT.call(stringify!($visit), |lib| unsafe {
                visit_links(lib, location_of(lib, group_id)?, indexing(idx_type, order)?, op, op_data)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $visit_by_name(
            loc_id: hid_t,
            group_name: *const c_char,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            op: Operator<$info>,
            op_data: *mut c_void,
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            VISIT.call(stringify!($visit_by_name), |lib| unsafe {
                visit_links(lib, locate(lib, loc_id, group_name, lapl)?, indexing(idx_type, order)?, op, op_data)
            })
        }
    };
}

with_info! {
    H5L_info1_t, ITERATE;
    H5Lget_info, H5Lget_info_by_idx, H5Literate, H5Literate_by_name, H5Lvisit, H5Lvisit_by_name
}
with_info! {
    H5L_info1_t, ITERATE;
    H5Lget_info1, H5Lget_info_by_idx1, H5Literate1, H5Literate_by_name1, H5Lvisit1, H5Lvisit_by_name1
}
with_info! {
    H5L_info2_t, Failure::new(Major::LINK, Minor::BADITER, "synchronous link iteration failed");
    H5Lget_info2, H5Lget_info_by_idx2, H5Literate2, H5Literate_by_name2, H5Lvisit2, H5Lvisit_by_name2
}
