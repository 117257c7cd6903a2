//! The root group of a file that has just been opened or created.

use std::collections::VecDeque;

use h5keel_format::driver_info::{DriverInfo, HEADERS, RAW_DATA};
use h5keel_format::header::{ANCHOR_LEN, Block, Prefix};
use h5keel_format::message::{BtreeK, Link, Message, Order, PhaseChange, Target, flag, kind};
use h5keel_format::superblock::Extension;
use h5keel_format::{Addr, FormatError, Source};
use rustc_hash::FxHashSet;

use super::calls::commit;
use crate::commit::{Ending, SENT_AHEAD};
use crate::error::Result;
use crate::file::{Collective, File, Structural};
use crate::header::{Object, Place};
use crate::metadata::Blocks;
use crate::properties::FileCreation;
use crate::save::{Durability, Terms};

/// How many objects rank 0 reads ahead for all at an open.
const READ_AHEAD: usize = 128;

/// # Collective
/// Makes the root group of a new file, and commits it, so that the file is valid from the start.
pub fn create_root(call: &Collective<'_>, properties: &FileCreation) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    create_extension(change)?;
    let mut root = Object::new_group(&properties.group);
    root.prefix.link_count = 1;
    let root = change.add_object(root)?;
    file.local.superblock.borrow_mut().root = root;
    let terms = Terms { is_dirty: true, durability: Durability::by_setting(file), ending: Ending::Unfinished };
    commit(call, change.vouch(terms))
}

/// # Collective
/// Fails unless the file's root is a group.
pub fn load_root(call: &mut Collective<'_>) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    let root = file.superblock().root;
    file.metadata.share(call.by_root(|| Ok(read_ahead(file, root)))?);
    let object = change.object(root)?;
    object.links()?;
    if !file.is_writable() {
        // A rank may have to read it again, alone, if a writer goes on.
        change.replica().objects.clear();
        file.caches.objects.borrow_mut().insert(root, object, 1);
    }
    Ok(())
}

/// # Collective
/// Records the properties of a new file that its superblock has no field for.
fn create_extension(change: Structural<'_>) -> Result<()> {
    let file = change.file();
    let widths = file.widths();
    let Extension { k, file_space, driver, .. } = &file.setup.extension;
    let k = (*k != BtreeK::DEFAULT).then(|| Message::build(kind::BTREE_K, flag::CONSTANT, widths, |e| k.encode(e)));
    let space =
        file_space.map(|space| Message::build(kind::FILE_SPACE_INFO, flag::DONT_SHARE, widths, |e| space.encode(e)));
    let messages: Vec<_> = k.into_iter().chain(driver.as_ref().map(DriverInfo::message)).chain(space).collect();
    if messages.is_empty() {
        return Ok(());
    }
    let prefix = Prefix {
        link_count: 1,
        attribute_order: Order::Untracked,
        attribute_phase_change: PhaseChange::DEFAULT,
        times: None,
    };
    let len = prefix.body_len(&messages);
    let build = |addr: Addr| {
        let mut header = prefix.encode_anchor(Block { addr: addr + ANCHOR_LEN, len }, ANCHOR_LEN, widths)?;
        let mut body = Vec::new();
        header.resize(ANCHOR_LEN as usize, 0);
        prefix.encode_body(&messages, &mut body)?;
        Ok((addr, [header, body].concat()))
    };
    let addr = match driver {
        // Stock reads the extension before it knows the members, and looks for it only in the one for headers.
        Some(DriverInfo::Multi(multi)) if multi.member(HEADERS).start > 0 => {
            let addr = match multi.member(HEADERS) {
                member if member == multi.member(RAW_DATA) => change.space().raw_apart(ANCHOR_LEN + len)?,
                member => member.start.saturating_sub(file.disk().base),
            };
            FormatError::check_limit("the address of a member", addr, file.superblock().max_end())?;
            build(addr).and_then(|(addr, bytes)| file.disk().write(addr, &bytes).map(|()| addr))?
        }
        _ => change.write_for_all(ANCHOR_LEN + len, build)?,
    };
    file.local.superblock.borrow_mut().extension = addr;
    Ok(())
}

/// On rank 0: the blocks of the objects nearest the root. Many ranks are about
/// to open them. Whatever cannot be read is left for the call that needs it to report.
fn read_ahead(file: &File, root: Addr) -> Blocks {
    let mut blocks = Blocks::new();
    let mut seen = FxHashSet::default();
    let mut room = SENT_AHEAD;
    let mut queue: VecDeque<_> = [root].into_iter().filter(|_| !file.team.is_solo()).collect();
    while let Some(addr) = queue.pop_front().filter(|_| seen.len() < READ_AHEAD) {
        let read = |source: &dyn Source| {
            let object = Object::read(file.sharing(source), addr)?;
            let Ok(table) = object.links().map(|links| &links.table) else {
                return Ok(Vec::new());
            };
            let small = match &table.place {
                Place::Compact(_) => true,
                Place::Dense(_) => table.count(source, &Default::default())? <= READ_AHEAD as u64,
                // Its size is not known before it is read, so only the root's is.
                Place::Symbols(_) => seen.is_empty(),
            };
            if small { table.all(source) } else { Ok(Vec::new()) }
        };
        let Ok((links, read)) = file.metadata.record(read) else { continue };
        let Some(left) = room.checked_sub(read.iter().map(|(_, block)| block.len()).sum()) else { continue };
        room = left;
        blocks.extend(read);
        seen.insert(addr);
        for link in links.iter().filter_map(|message| Link::decode(&message.body, file.widths()).ok()) {
            if let Target::Hard(child) = link.target
                && !seen.contains(&child)
                && queue.len() < READ_AHEAD
            {
                queue.push_back(child);
            }
        }
    }
    blocks
}
