//! H5O: the information about an object, in each of its versions, and visiting objects.

use std::ffi::c_ulong;

use h5keel_engine::open_files::Mounted;
use h5keel_engine::{Indexing, Visit};
use h5keel_format::message::PhaseChange;

use super::open_object;
use crate::capi::args::Terminated;
use crate::capi::failure::Failure;
use crate::capi::files::Location;
use crate::capi::iteration::indexing;
use crate::capi::objects::{locate, location_of, route_from};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, args};

const H5O_TYPE_UNKNOWN: c_int = -1;

const H5O_INFO_BASIC: c_uint = 0x01;
const H5O_INFO_TIME: c_uint = 0x02;
const H5O_INFO_NUM_ATTRS: c_uint = 0x04;
const H5O_INFO_HDR: c_uint = 0x08;
const H5O_INFO_META_SIZE: c_uint = 0x10;
const H5O_INFO_ALL: c_uint = 0x1f;

#[repr(C)]
#[derive(Default)]
pub struct H5O_hdr_info_t {
    pub version: c_uint,
    pub nmesgs: c_uint,
    pub nchunks: c_uint,
    pub flags: c_uint,
    /// The total, and the parts of it that are framing, messages and free.
    pub space: [hsize_t; 4],
    /// The kinds of message that are present, and that are shared.
    pub mesg: [u64; 2],
}

#[repr(C)]
#[derive(Default)]
pub struct H5O_native_info_t {
    pub hdr: H5O_hdr_info_t,
    /// The sizes of the index and the heap, for the object itself and for its attributes.
    pub meta_size: [[hsize_t; 2]; 2],
}

/// What both versions of the information hold after the object's address.
#[repr(C)]
#[derive(Default)]
pub struct ObjectFacts {
    pub r#type: c_int,
    pub rc: c_uint,
    /// Of access, modification, change and birth.
    pub times: [i64; 4],
    pub num_attrs: hsize_t,
}

#[repr(C)]
pub struct H5O_info1_t {
    pub fileno: c_ulong,
    pub addr: haddr_t,
    pub facts: ObjectFacts,
    pub native: H5O_native_info_t,
}

#[repr(C)]
pub struct H5O_info2_t {
    pub fileno: c_ulong,
    pub token: H5O_token_t,
    pub facts: ObjectFacts,
}

type Operator<I> = Option<unsafe extern "C" fn(hid_t, *const c_char, *const I, *mut c_void) -> herr_t>;

/// Fields that were not asked for are zero, and the type unknown, but the file and the address are always given.
trait Info: Sized {
    fn of(object: &Location, fields: c_uint) -> Result<Self>;
}

impl Info for ObjectFacts {
    fn of(Location { node, .. }: &Location, fields: c_uint) -> Result<Self> {
        let object = node.object()?;
        let times = if fields & H5O_INFO_TIME != 0 { node.times()? } else { Default::default() };
        Ok(Self {
            r#type: if fields & H5O_INFO_BASIC != 0 { object.kind() as c_int } else { H5O_TYPE_UNKNOWN },
            rc: if fields & H5O_INFO_BASIC != 0 { node.hard_links()? } else { 0 },
            times: [times.access, times.modification, times.change, times.birth].map(i64::from),
            num_attrs: if fields & H5O_INFO_NUM_ATTRS != 0 { node.attribute_count()? } else { 0 },
        })
    }
}

impl Info for H5O_hdr_info_t {
    fn of(Location { node, .. }: &Location, _: c_uint) -> Result<Self> {
        let size = node.header_size()?;
        let prefix = node.object()?.prefix;
        let has_phase_change = prefix.attribute_phase_change != PhaseChange::DEFAULT;
        let flags = prefix.attribute_order.bits() << 2
            | u8::from(has_phase_change) << 4
            | u8::from(prefix.times.is_some()) << 5;
        Ok(Self {
            version: size.version.into(),
            nmesgs: size.messages as c_uint,
            nchunks: size.chunks as c_uint,
            flags: flags.into(),
            space: [size.total, size.total.saturating_sub(size.content), size.content, 0],
            mesg: [size.present, size.shared],
        })
    }
}

impl Info for H5O_native_info_t {
    fn of(object: &Location, fields: c_uint) -> Result<Self> {
        Ok(Self {
            hdr: if fields & H5O_INFO_HDR != 0 { Info::of(object, fields)? } else { Default::default() },
            meta_size: if fields & H5O_INFO_META_SIZE != 0 { object.node.dense_sizes()? } else { Default::default() },
        })
    }
}

impl Info for H5O_info1_t {
    fn of(object: &Location, fields: c_uint) -> Result<Self> {
        let (facts, native) = (Info::of(object, fields)?, Info::of(object, fields)?);
        Ok(Self { fileno: object.file.number(), addr: object.node.addr, facts, native })
    }
}

impl Info for H5O_info2_t {
    fn of(object: &Location, fields: c_uint) -> Result<Self> {
        Ok(Self {
            fileno: object.file.number(),
            token: H5O_token_t::of_address(object.node.addr),
            facts: Info::of(object, fields)?,
        })
    }
}

const DESCRIBE: Failure = Failure::new(Major::OHDR, Minor::CANTGET, "can't get info for object");
const VISIT: Failure = Failure::new(Major::OHDR, Minor::BADITER, "object iteration failed");

fn checked(fields: c_uint) -> Result<c_uint> {
    if fields <= H5O_INFO_ALL { Ok(fields) } else { Err(ApiError::bad_value("fields", "it has unknown bits")) }
}

unsafe fn describe<I: Info>(object: &Location, out: *mut I, fields: c_uint) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe { args::put(out, I::of(object, checked(fields)?)?, "oinfo") }
}

unsafe fn visit<I: Info>(
    lib: &Library,
    start: Location,
    indexing: Indexing,
    op: Operator<I>,
    op_data: *mut c_void,
    fields: c_uint,
) -> Result<herr_t> {
    let op = op.ok_or(ApiError::Null("op"))?;
    let fields = checked(fields)?;
    let mut name = Terminated::default();
    lib.lend(open_object(lib, start.clone(), H5P_DEFAULT)?, |id| {
        let mut call = |path: &[u8], object: &Location| -> Result<herr_t> {
            // SAFETY: the caller's contract.
            Ok(unsafe { op(id, name.of(path), &I::of(object, fields)?, op_data) })
        };
        let files = Mounted::new(&start.file);
        let mut status = call(b".", &start)?;
        let mut visit = Visit::new(&start.node, indexing);
        while status == 0
            && let Some(step) = visit.step_through(&files)?
        {
            status = step.new.map_or(Ok(0), |node| call(step.path, &files.locate(node)))?;
        }
        ApiError::check_callback("iteration", status)
    })
}

/// The `fields` of a call, or all of them for one that has no such argument.
macro_rules! or_all {
    () => {
        H5O_INFO_ALL
    };
    ($fields:ident) => {
        $fields
    };
}

/// Defines the calls that describe one object.
macro_rules! describers {
    ($($info:ty: $get:ident, $by_name:ident, $by_idx:ident $(, $fields:ident)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(loc_id: hid_t, oinfo: *mut $info $(, $fields: c_uint)?) -> herr_t {
            // SAFETY: the export's contract.
            DESCRIBE.call(stringify!($get), |lib| unsafe {
                describe(&location_of(lib, loc_id)?, oinfo, or_all!($($fields)?))
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $by_name(
            loc_id: hid_t,
            name: *const c_char,
            oinfo: *mut $info,
            $($fields: c_uint,)?
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            DESCRIBE.call(stringify!($by_name), |lib| unsafe {
                describe(&locate(lib, loc_id, name, lapl)?, oinfo, or_all!($($fields)?))
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $by_idx(
            loc_id: hid_t,
            group_name: *const c_char,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            n: hsize_t,
            oinfo: *mut $info,
            $($fields: c_uint,)?
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            DESCRIBE.call(stringify!($by_idx), |lib| unsafe {
                let name = args::name(group_name, "group_name")?;
                let indexing = indexing(idx_type, order)?;
                describe(&route_from(lib, loc_id, lapl)?.find_nth(name, indexing, n)?, oinfo, or_all!($($fields)?))
            })
        }
    )*};
}

describers! {
    H5O_info1_t: H5Oget_info, H5Oget_info_by_name, H5Oget_info_by_idx;
    H5O_info1_t: H5Oget_info1, H5Oget_info_by_name1, H5Oget_info_by_idx1;
    H5O_info1_t: H5Oget_info2, H5Oget_info_by_name2, H5Oget_info_by_idx2, fields;
    H5O_info2_t: H5Oget_info3, H5Oget_info_by_name3, H5Oget_info_by_idx3, fields;
    H5O_native_info_t: H5Oget_native_info, H5Oget_native_info_by_name, H5Oget_native_info_by_idx, fields;
}

/// Defines the calls that describe an object and each one below it, once.
macro_rules! visitors {
    ($($info:ty: $visit:ident, $by_name:ident $(, $fields:ident)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $visit(
            obj_id: hid_t,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            op: Operator<$info>,
            op_data: *mut c_void,
            $($fields: c_uint,)?
        ) -> herr_t {
            // SAFETY: the export's contract.
            VISIT.call(stringify!($visit), |lib| unsafe {
                visit(lib, location_of(lib, obj_id)?, indexing(idx_type, order)?, op, op_data, or_all!($($fields)?))
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $by_name(
            loc_id: hid_t,
            obj_name: *const c_char,
            idx_type: H5_index_t,
            order: H5_iter_order_t,
            op: Operator<$info>,
            op_data: *mut c_void,
            $($fields: c_uint,)?
            lapl: hid_t,
        ) -> herr_t {
            // SAFETY: the export's contract.
            VISIT.call(stringify!($by_name), |lib| unsafe {
                let start = locate(lib, loc_id, obj_name, lapl)?;
                visit(lib, start, indexing(idx_type, order)?, op, op_data, or_all!($($fields)?))
            })
        }
    )*};
}

visitors! {
    H5O_info1_t: H5Ovisit, H5Ovisit_by_name;
    H5O_info1_t: H5Ovisit1, H5Ovisit_by_name1;
    H5O_info1_t: H5Ovisit2, H5Ovisit_by_name2, fields;
    H5O_info2_t: H5Ovisit3, H5Ovisit_by_name3, fields;
}
