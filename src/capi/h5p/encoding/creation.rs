//! The encoded properties of the lists that create objects, groups, files and links, and that copy objects.

use h5keel_engine::properties::{FileCreation, GroupCreation, LinkCreation, ObjectCreation, SharingIndex};
use h5keel_format::filter::{Filter, Pipeline};
use h5keel_format::message::{Charset, Order};

use super::property::{Deferred, Property};
use super::wire::{LONGEST_VALUE, Wire};
use crate::capi::Result;
use crate::capi::h5p::copy::H5O_COPY_ALL;
use crate::capi::h5p::creation::{ALL_SHARED_KINDS, CHARSETS, MAX_SHARING_INDEXES, MAX_SHARING_LIST};
use crate::capi::lists::{ObjectCopy, Part, Settings};

/// Bits of an object header's flags, as the format has them.
const ATTRIBUTE_ORDER_SHIFT: u8 = 2;
const STORES_TIMES: u8 = 0x20;

/// A filter's name takes this many bytes, whatever its length.
const FILTER_NAME_ROOM: usize = 12;

properties! {
    PROPERTIES(wire, deferred):
    pipeline: Pipeline {
        "pline" => filters(wire, &mut pipeline.0),
    }
    object: ObjectCreation {
        "max compact attr" => wire.unsigned(&mut object.attribute_phase_change.max_compact),
        "min dense attr" => wire.unsigned(&mut object.attribute_phase_change.min_dense),
        "object header flags" => header_flags(wire, object),
    }
    group: GroupCreation {
        "link info" => link_order(wire, &mut group.link_order),
        "group info" => group_info(wire, group),
    }
    file: FileCreation {
        "block_size" => wire.sized(&mut file.user_block),
        "addr_byte_num" => wire.byte(&mut file.widths.offset),
        "obj_byte_num" => wire.byte(&mut file.widths.length),
        "symbol_leaf" => wire.unsigned(&mut file.btree_k.group_leaf),
        "btree_rank" => {
            wire.unsigned(&mut file.btree_k.group_internal).and_then(|()| wire.fixed(4, &mut file.btree_k.chunk))
        },
        "num_shmsg_indexes" => wire.unsigned(&mut deferred.sharing_indexes),
        "shmsg_message_types" => of_each_index(wire, file, |index| &mut index.kinds),
        "shmsg_message_minsize" => of_each_index(wire, file, |index| &mut index.min_size),
        "shmsg_list_max" => wire.unsigned(&mut file.sharing.max_list),
        "shmsg_btree_min" => wire.unsigned(&mut file.sharing.min_btree),
        "file_space_strategy" => wire.byte(&mut file.space.strategy),
        "free_space_persist" => wire.byte(&mut file.space.persist),
        "free_space_threshold" => wire.sized(&mut file.space.threshold),
        "file_space_page_size" => wire.sized(&mut file.space.page_size),
    }
    charset: Charset {
        "character_encoding" => wire.choice(charset, CHARSETS),
    }
    link: LinkCreation {
        "intermediate_group" => wire.unsigned(&mut link.create_intermediate_groups),
    }
    copy: ObjectCopy {
        "copy object" => {
            wire.unsigned(&mut copy.flags).and_then(|()| wire.require(copy.flags <= H5O_COPY_ALL, "a flag is unknown"))
        },
        "merge committed dtype list" => merge_paths(wire, &mut copy.merge_paths),
    }
}

fn filters(wire: &mut Wire, filters: &mut Vec<Filter>) -> Result<()> {
    let mut count = filters.len();
    wire.constant(4)?;
    wire.sized(&mut count)?;
    wire.limit(count, Pipeline::MAX_FILTERS, "the number of filters")?;
    wire.each(filters, count, || Filter::new(0, 0, &[]), filter)
}

fn filter(wire: &mut Wire, filter: &mut Filter) -> Result<()> {
    wire.fixed(4, &mut filter.id)?;
    wire.fixed(4, &mut filter.flags)?;
    // A name that is cut short would be stored so in files. Without one, the registered filter supplies it.
    let mut is_named = (1..FILTER_NAME_ROOM).contains(&filter.name.len());
    wire.byte(&mut is_named)?;
    if is_named {
        filter.name.resize(FILTER_NAME_ROOM, 0);
        wire.bytes(&mut filter.name)?;
        filter.name.truncate(filter.name.iter().position(|byte| *byte == 0).unwrap_or(0));
    }
    let mut count = filter.values.len();
    wire.sized(&mut count)?;
    wire.limit(count, u16::MAX.into(), "the number of a filter's values")?;
    wire.each(&mut filter.values, count, || 0, |wire, value| wire.fixed(4, value))
}

fn header_flags(wire: &mut Wire, object: &mut ObjectCreation) -> Result<()> {
    let times = if object.track_times { STORES_TIMES } else { 0 };
    let mut flags = object.attribute_order.bits() << ATTRIBUTE_ORDER_SHIFT | times;
    wire.byte(&mut flags)?;
    object.attribute_order = Order::from_bits(flags >> ATTRIBUTE_ORDER_SHIFT);
    object.track_times = flags & STORES_TIMES != 0;
    Ok(())
}

fn link_order(wire: &mut Wire, order: &mut Order) -> Result<()> {
    let mut bits = order.bits();
    wire.unsigned(&mut bits).map(|()| *order = Order::from_bits(bits))
}

fn group_info(wire: &mut Wire, GroupCreation { info, local_heap_size_hint, .. }: &mut GroupCreation) -> Result<()> {
    wire.fixed(4, local_heap_size_hint)?;
    wire.fixed(2, &mut info.phase_change.max_compact)?;
    wire.fixed(2, &mut info.phase_change.min_dense)?;
    wire.fixed(2, &mut info.estimated_links)?;
    wire.fixed(2, &mut info.estimated_name_len)
}

fn of_each_index(wire: &mut Wire, file: &mut FileCreation, field: fn(&mut SharingIndex) -> &mut u32) -> Result<()> {
    wire.constant(4)?;
    file.sharing.indexes.iter_mut().try_for_each(|index| wire.fixed(4, field(index)))
}

/// The newest path comes first, and an empty one ends them.
fn merge_paths(wire: &mut Wire, paths: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut given = std::mem::take(paths);
    loop {
        let mut path = given.pop().unwrap_or_default();
        wire.terminated(&mut path, LONGEST_VALUE)?;
        if path.is_empty() {
            paths.reverse();
            return Ok(());
        }
        paths.push(path);
    }
}

/// Stock encodes all eight indexes of shared messages, and `H5Pequal` there compares the unused ones too.
pub fn begin(settings: &mut Settings, deferred: &mut Deferred) {
    if let Some(FileCreation { sharing, .. }) = FileCreation::within(settings) {
        deferred.sharing_indexes = sharing.indexes.len();
        let unused = |number| SharingIndex { kinds: 0, min_size: if number < 6 { 250 } else { 0 } };
        sharing.indexes.extend((deferred.sharing_indexes..MAX_SHARING_INDEXES as usize).map(unused));
    }
}

/// Holds what has been read to the rules of the setters.
pub fn finish(wire: &Wire, settings: &mut Settings, deferred: &Deferred) -> Result<()> {
    let Some(file) = FileCreation::within(settings) else { return Ok(()) };
    let FileCreation { user_block, widths, btree_k: k, space, sharing, .. } = file;
    wire.limit(deferred.sharing_indexes, sharing.indexes.len(), "the number of indexes of shared messages")?;
    sharing.indexes.truncate(deferred.sharing_indexes);
    let is_sound = [
        *user_block == 0 || *user_block >= 512 && user_block.is_power_of_two(),
        [widths.offset, widths.length].iter().all(|width| matches!(width, 2 | 4 | 8 | 16)),
        [k.chunk, k.group_internal, k.group_leaf].iter().all(|k| (1..0x8000).contains(k)),
        space.strategy < 4 && (512..=1 << 30).contains(&space.page_size),
        sharing.max_list.max(sharing.min_btree) <= MAX_SHARING_LIST,
        sharing.indexes.iter().all(|index| index.kinds <= ALL_SHARED_KINDS),
    ];
    wire.require(!is_sound.contains(&false), "a property of file creation is out of range")
}
