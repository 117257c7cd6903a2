//! The creation properties of objects, groups, files and links.

use h5keel_engine::properties::{FileCreation, GroupCreation, LinkCreation, ObjectCreation, SharingIndex};
use h5keel_format::Widths;
use h5keel_format::message::{Charset, FileSpaceInfo, Order, PhaseChange};

use super::accessors::{get, set};
use crate::capi::args::{nth, require, require_range};
use crate::capi::types::*;
use crate::capi::{Result, args};

const H5P_CRT_ORDER_INDEXED: c_uint = 2;
pub(super) const CHARSETS: &[(c_int, Charset)] = &[(0, Charset::Ascii), (1, Charset::Utf8)];

pub(super) const MAX_SHARING_INDEXES: c_uint = 8;
pub(super) const MAX_SHARING_LIST: c_uint = 5000;
/// `H5O_SHMESG_ALL_FLAG`.
pub(super) const ALL_SHARED_KINDS: c_uint = 0x182a;

stored! {
    /// Sets whether objects record when they were changed.
    H5Pset_obj_track_times, H5Pget_obj_track_times(ObjectCreation) { track_times: bool => track_times }
    /// Sets how much room an old-style group reserves for names.
    H5Pset_local_heap_size_hint, H5Pget_local_heap_size_hint(GroupCreation) { size: size_t => local_heap_size_hint }
}

getters! {
    /// Gives whether the creation order of attributes is tracked and indexed.
    H5Pget_attr_creation_order(object: ObjectCreation) { flags: c_uint = object.attribute_order.bits().into() }
    /// Gives the counts at which attributes move to dense storage and back.
    H5Pget_attr_phase_change(object: ObjectCreation) {
        max_compact: c_uint = object.attribute_phase_change.max_compact.into(),
        min_dense: c_uint = object.attribute_phase_change.min_dense.into(),
    }
    /// Gives whether the creation order of links is tracked and indexed.
    H5Pget_link_creation_order(group: GroupCreation) { flags: c_uint = group.link_order.bits().into() }
    /// Gives the counts at which links move to dense storage and back.
    H5Pget_link_phase_change(group: GroupCreation) {
        max_compact: c_uint = group.info.phase_change.max_compact.into(),
        min_dense: c_uint = group.info.phase_change.min_dense.into(),
    }
    /// Gives the expected number of links, and length of their names.
    H5Pget_est_link_info(group: GroupCreation) {
        est_num_entries: c_uint = group.info.estimated_links.into(),
        est_name_len: c_uint = group.info.estimated_name_len.into(),
    }
    /// Gives the size of the user block.
    H5Pget_userblock(file: FileCreation) { size: hsize_t = file.user_block }
    /// Gives the widths of a file's addresses and lengths.
    H5Pget_sizes(file: FileCreation) {
        sizeof_addr: size_t = file.widths.offset.into(),
        sizeof_size: size_t = file.widths.length.into(),
    }
    /// Gives half the capacity of the nodes of an old-style group.
    H5Pget_sym_k(file: FileCreation) {
        ik: c_uint = file.btree_k.group_internal.into(),
        lk: c_uint = file.btree_k.group_leaf.into(),
    }
    /// Gives half the capacity of the nodes of a chunk index.
    H5Pget_istore_k(file: FileCreation) { ik: c_uint = file.btree_k.chunk.into() }
    /// Gives how free space is to be managed.
    H5Pget_file_space_strategy(file: FileCreation) {
        strategy: c_int = file.space.strategy.into(),
        persist: bool = file.space.persist,
        threshold: hsize_t = file.space.threshold,
    }
    /// Gives how free space is to be managed, in the terms of HDF5 1.10.0.
    H5Pget_file_space(file: FileCreation) {
        strategy: c_int = match file.space.strategy {
            0 | 1 => 2 - c_int::from(file.space.persist),
            other => c_int::from(other) + 1,
        },
        threshold: hsize_t = file.space.threshold,
    }
    /// Gives the size of a page of file space.
    H5Pget_file_space_page_size(file: FileCreation) { fsp_size: hsize_t = file.space.page_size }
    /// Gives the number of indexes of shared messages.
    H5Pget_shared_mesg_nindexes(file: FileCreation) { nindexes: c_uint = file.sharing.indexes.len() as c_uint }
    /// Gives the counts at which an index of shared messages becomes a B-tree and a list again.
    H5Pget_shared_mesg_phase_change(file: FileCreation) {
        max_list: c_uint = file.sharing.max_list,
        min_btree: c_uint = file.sharing.min_btree,
    }
    /// Gives zeros, as stock HDF5 does for any list. `H5Fget_info2` has the versions of a file.
    H5Pget_version(_file: FileCreation) { boot: c_uint = 0, freelist: c_uint = 0, stab: c_uint = 0, shhdr: c_uint = 0 }
    /// Gives the character set of a new name.
    H5Pget_char_encoding(charset: Charset) { encoding: c_int = args::code_of(*charset, CHARSETS) }
    /// Gives whether missing groups on the way to a new link are created.
    H5Pget_create_intermediate_group(link: LinkCreation) { crt_intmd: c_uint = link.create_intermediate_groups.into() }
}

fn order(flags: c_uint) -> Result<Order> {
    require(flags & 3 != H5P_CRT_ORDER_INDEXED, "crt_order_flags", "creation order must be tracked to be indexed")?;
    Ok(Order::from_bits(flags as u8))
}

fn short(value: c_uint, name: &'static str) -> Result<u16> {
    require_range(value <= u16::MAX.into(), name, "it must be less than 65536").map(|()| value as u16)
}

fn phase_change(max_compact: c_uint, min_dense: c_uint) -> Result<PhaseChange> {
    require_range(max_compact >= min_dense, "max_compact", "it must be at least min_dense")?;
    Ok(PhaseChange { max_compact: short(max_compact, "max_compact")?, min_dense: short(min_dense, "min_dense")? })
}

/// Sets whether the creation order of attributes is tracked and indexed.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_attr_creation_order(plist_id: hid_t, crt_order_flags: c_uint) -> herr_t {
    set("H5Pset_attr_creation_order", plist_id, |object: &mut ObjectCreation| {
        order(crt_order_flags).map(|order| object.attribute_order = order)
    })
}

/// Sets the counts at which attributes move to dense storage and back.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_attr_phase_change(plist_id: hid_t, max_compact: c_uint, min_dense: c_uint) -> herr_t {
    set("H5Pset_attr_phase_change", plist_id, |object: &mut ObjectCreation| {
        phase_change(max_compact, min_dense).map(|counts| object.attribute_phase_change = counts)
    })
}

/// Sets whether the creation order of links is tracked and indexed.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_link_creation_order(plist_id: hid_t, crt_order_flags: c_uint) -> herr_t {
    set("H5Pset_link_creation_order", plist_id, |group: &mut GroupCreation| {
        order(crt_order_flags).map(|order| group.link_order = order)
    })
}

/// Sets the counts at which links move to dense storage and back.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_link_phase_change(plist_id: hid_t, max_compact: c_uint, min_dense: c_uint) -> herr_t {
    set("H5Pset_link_phase_change", plist_id, |group: &mut GroupCreation| {
        phase_change(max_compact, min_dense).map(|counts| group.info.phase_change = counts)
    })
}

/// Sets the expected number of links, and length of their names.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_est_link_info(plist_id: hid_t, est_num_entries: c_uint, est_name_len: c_uint) -> herr_t {
    set("H5Pset_est_link_info", plist_id, |group: &mut GroupCreation| {
        (group.info.estimated_links, group.info.estimated_name_len) =
            (short(est_num_entries, "est_num_entries")?, short(est_name_len, "est_name_len")?);
        Ok(())
    })
}

/// Sets how many bytes at the start of a file are left to the program.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_userblock(plist_id: hid_t, size: hsize_t) -> herr_t {
    set("H5Pset_userblock", plist_id, |file: &mut FileCreation| {
        require(
            size == 0 || size >= 512 && size.is_power_of_two(),
            "size",
            "it must be 0, or a power of two from 512",
        )?;
        file.user_block = size;
        Ok(())
    })
}

/// Sets the widths of a file's addresses and lengths. Zero leaves one as it is.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_sizes(plist_id: hid_t, sizeof_addr: size_t, sizeof_size: size_t) -> herr_t {
    let width = |new: size_t, old: u8, name| {
        require(matches!(new, 0 | 2 | 4 | 8 | 16), name, "it must be 2, 4, 8 or 16")
            .map(|()| if new == 0 { old } else { new as u8 })
    };
    set("H5Pset_sizes", plist_id, |file: &mut FileCreation| {
        let offset = width(sizeof_addr, file.widths.offset, "sizeof_addr")?;
        file.widths = Widths { offset, length: width(sizeof_size, file.widths.length, "sizeof_size")? };
        Ok(())
    })
}

/// A node counts its `2 * k` entries in two bytes. Zero keeps `old`.
fn btree_k(k: c_uint, old: u16, name: &'static str) -> Result<u16> {
    require(k < 0x8000, name, "it must be less than 32768").map(|()| if k == 0 { old } else { k as u16 })
}

/// Sets half the capacity of the nodes of an old-style group. Zero leaves one as it is.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_sym_k(plist_id: hid_t, ik: c_uint, lk: c_uint) -> herr_t {
    set("H5Pset_sym_k", plist_id, |file: &mut FileCreation| {
        let k = &mut file.btree_k;
        (k.group_internal, k.group_leaf) = (btree_k(ik, k.group_internal, "ik")?, btree_k(lk, k.group_leaf, "lk")?);
        Ok(())
    })
}

/// Sets half the capacity of the nodes of a chunk index.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_istore_k(plist_id: hid_t, ik: c_uint) -> herr_t {
    set("H5Pset_istore_k", plist_id, |file: &mut FileCreation| {
        require(ik > 0, "ik", "it must be positive")?;
        btree_k(ik, 0, "ik").map(|k| file.btree_k.chunk = k)
    })
}

fn set_strategy(space: &mut FileSpaceInfo, strategy: c_int, persist: bool, threshold: hsize_t) -> Result<()> {
    require((0..4).contains(&strategy), "strategy", "there is no such strategy")?;
    space.strategy = strategy as u8;
    // The other two strategies track no free space.
    if strategy < 2 {
        (space.persist, space.threshold) = (persist, threshold);
    }
    Ok(())
}

/// Sets how free space is to be managed.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_file_space_strategy(
    plist_id: hid_t,
    strategy: c_int,
    persist: bool,
    threshold: hsize_t,
) -> herr_t {
    set("H5Pset_file_space_strategy", plist_id, |file: &mut FileCreation| {
        set_strategy(&mut file.space, strategy, persist, threshold)
    })
}

/// Sets how free space is to be managed, in the terms of HDF5 1.10.0. Zero leaves either as it is.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_file_space(plist_id: hid_t, strategy: c_int, threshold: hsize_t) -> herr_t {
    set("H5Pset_file_space", plist_id, |FileCreation { space, .. }: &mut FileCreation| {
        let threshold = if threshold == 0 { space.threshold } else { threshold };
        match strategy {
            0 => set_strategy(space, space.strategy.into(), space.persist, threshold),
            1 | 2 => set_strategy(space, 0, strategy == 1, threshold),
            _ => set_strategy(space, strategy.saturating_sub(1), false, threshold),
        }
    })
}

/// Sets the size of a page of file space.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_file_space_page_size(plist_id: hid_t, fsp_size: hsize_t) -> herr_t {
    set("H5Pset_file_space_page_size", plist_id, |file: &mut FileCreation| {
        require((512..=1 << 30).contains(&fsp_size), "fsp_size", "it must be from 512 bytes to 1 GiB")?;
        file.space.page_size = fsp_size;
        Ok(())
    })
}

/// Sets the number of indexes of shared messages.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_shared_mesg_nindexes(plist_id: hid_t, nindexes: c_uint) -> herr_t {
    set("H5Pset_shared_mesg_nindexes", plist_id, |file: &mut FileCreation| {
        require_range(nindexes <= MAX_SHARING_INDEXES, "nindexes", "it must be at most 8")?;
        file.sharing.indexes.resize(nindexes as usize, SharingIndex { kinds: 0, min_size: 250 });
        Ok(())
    })
}

/// Sets which messages one index shares, and from what size.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_shared_mesg_index(
    plist_id: hid_t,
    index_num: c_uint,
    kinds: c_uint,
    min_size: c_uint,
) -> herr_t {
    set("H5Pset_shared_mesg_index", plist_id, |file: &mut FileCreation| {
        require_range(kinds <= ALL_SHARED_KINDS, "mesg_type_flags", "it has unknown flags")?;
        nth(&file.sharing.indexes, index_num as usize, "index_num")?;
        file.sharing.indexes[index_num as usize] = SharingIndex { kinds, min_size };
        Ok(())
    })
}

/// Gives which messages one index shares, and from what size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_shared_mesg_index(
    plist_id: hid_t,
    index_num: c_uint,
    mesg_type_flags: *mut c_uint,
    min_mesg_size: *mut c_uint,
) -> herr_t {
    get("H5Pget_shared_mesg_index", plist_id, |file: &FileCreation| {
        let index = nth(&file.sharing.indexes, index_num as usize, "index_num")?;
        // SAFETY: each is null or has room.
        unsafe {
            args::put_optional(mesg_type_flags, index.kinds);
            args::put_optional(min_mesg_size, index.min_size);
        }
        Ok(())
    })
}

/// Sets the counts at which an index of shared messages becomes a B-tree and a list again.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_shared_mesg_phase_change(plist_id: hid_t, max_list: c_uint, min_btree: c_uint) -> herr_t {
    set("H5Pset_shared_mesg_phase_change", plist_id, |file: &mut FileCreation| {
        require_range(max_list.max(min_btree) <= MAX_SHARING_LIST, "max_list", "both counts must be at most 5000")?;
        require(min_btree <= max_list + 1, "min_btree", "it must be at most one more than max_list")?;
        (file.sharing.max_list, file.sharing.min_btree) = (max_list, if max_list == 0 { 0 } else { min_btree });
        Ok(())
    })
}

/// Sets the character set of a new link's or attribute's name.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_char_encoding(plist_id: hid_t, encoding: c_int) -> herr_t {
    set("H5Pset_char_encoding", plist_id, |charset: &mut Charset| {
        args::choice(encoding, CHARSETS, "encoding").map(|chosen| *charset = chosen)
    })
}

/// Sets whether missing groups on the way to a new link are created.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_create_intermediate_group(plist_id: hid_t, crt_intmd: c_uint) -> herr_t {
    set("H5Pset_create_intermediate_group", plist_id, |link: &mut LinkCreation| {
        link.create_intermediate_groups = crt_intmd != 0;
        Ok(())
    })
}
