//! Creating and opening a file. Rank 0 goes first, and tells the others what it found.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_common::report::{Meter, Operation};
use h5keel_common::settings::{Backend, Hints, Log, Settings, Warned, spell_stripe_count};
use h5keel_format::filter::Registry;
use h5keel_format::header::{ANCHOR_LEN, Block, Prefix};
use h5keel_format::message::{BtreeK, FileSpaceInfo, Link, Message, Order, PhaseChange, Target, flag, kind};
use h5keel_format::superblock::{BEING_CHANGED, Extension, ORIGIN_LEN, Superblock};
use h5keel_format::{Addr, FormatError, Source};
use h5keel_io::{FileSystem, Lock, MAX_FILE_LEN, Mode, OneMount, Opening, SKEW, Volume, Wish, WriterLock};
use h5keel_protocol::{Comm, Spread, Team, Watchdog};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::File;
use super::attach::{Attachment, Hold};
use super::commit::Terms;
use super::file::State;
use super::metadata::{Blocks, Metadata, SENT_AHEAD};
use super::object::Object;
use super::properties::{Driver, FileAccess, FileCreation, FormatVersion};
use super::report::Reporter;
use super::settings::Proposal;
use super::site::{Medium, site};
use super::table::Place;
use super::tenure::Tenure;
use super::watch::Watch;
use crate::commit::Ending;
use crate::disk::Disk;
use crate::error::{Call, Error, Result};
use crate::journal::Journal;
use crate::space::{Rules, Space};

/// How many objects rank 0 reads ahead for all at an open.
const READ_AHEAD: usize = 128;

/// What a file is opened in. Nothing in the model is global.
#[derive(Clone)]
pub struct Environment {
    pub comm: Rc<dyn Comm>,
    /// `None` is the machine's own files.
    pub volume: Option<Rc<dyn Volume>>,
    /// The environment's variables.
    pub variables: Vec<(String, String)>,
    /// Set if the file is opened through MPI.
    pub mpi: Option<MpiAccess>,
    pub filters: Rc<Registry>,
    pub warned: Warned,
}

#[derive(Clone)]
pub struct MpiAccess {
    /// The program's `MPI_Info`.
    pub hints: Hints,
    /// The files that MPI-IO reaches, given hints.
    pub volume: fn(Hints) -> Rc<dyn Volume>,
}

#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// `beside_writer` accepts a file that stock has marked as open for writing.
    Read {
        beside_writer: bool,
    },
    Write,
    Create {
        properties: &'a FileCreation,
        exclusive: bool,
    },
}

/// What rank 0 found.
#[derive(Serialize, Deserialize)]
struct Welcome {
    medium: Medium,
    hold: Hold,
    base: u64,
    /// Empty for a new file.
    superblock: ByteBuf,
    size: u64,
    /// A lock keeps other writers from a new file.
    is_locked: bool,
    /// Tells this opening from any other.
    job: u32,
}

/// Whether the file has an HDF5 signature. Fails if it cannot be read.
pub fn is_hdf5(volume: Rc<dyn Volume>, path: &Path) -> Result<bool> {
    let disk = Disk::open(volume, path.to_owned(), Opening::plain(Mode::Read))?;
    match find_superblock(&disk, path) {
        Err(Error::NotHdf5(_)) => Ok(false),
        Ok(_) | Err(Error::Format(_)) => Ok(true),
        Err(other) => Err(other),
    }
}

/// A superblock that a writer is changing can fail its checksum, once.
pub(super) fn find_superblock(disk: &Disk, name: &Path) -> Result<Superblock> {
    let find = || Superblock::find(disk.end()?, |offset, bytes| disk.read(offset, bytes));
    find().or_else(|error| if matches!(error, Error::Format(_)) { find() } else { Err(error) }).map_err(|error| {
        match error {
            Error::Format(FormatError::NotHdf5) => Error::NotHdf5(name.display().to_string()),
            other => other,
        }
    })
}

/// How far a reader may be led. Stock's SWMR writer lets the superblock's end address fall behind.
pub(super) fn readable_end(superblock: &Superblock, size: u64) -> Addr {
    let written = if superblock.is_marked_open() { size.saturating_sub(superblock.base) } else { 0 };
    // The bound keeps the sum of an address and a block's length from overflowing.
    superblock.end.max(written).min(MAX_FILE_LEN)
}

pub fn check_readable(extension: &Extension) -> Result<()> {
    if extension.driver.is_some() {
        return Err(Error::Unsupported("a file that the family, multi or split driver wrote in several parts"));
    }
    Ok(())
}

impl Intent<'_> {
    fn mode(&self) -> Mode {
        match self {
            Self::Read { .. } => Mode::Read,
            Self::Write => Mode::Write,
            Self::Create { exclusive: true, .. } => Mode::CreateNew,
            Self::Create { exclusive: false, .. } => Mode::Truncate,
        }
    }

    /// What all ranks must ask alike. They may spell the directory differently.
    fn deed(&self, name: &Path, access: &FileAccess) -> String {
        let name = name.file_name().unwrap_or_default();
        let (verb, user_block) = match self {
            Self::Read { .. } => return format!("opens {name:?} to read"),
            Self::Write => ("opens", String::new()),
            Self::Create { properties, .. } => ("creates", format!("user block {}, ", properties.user_block)),
        };
        format!(
            "{verb} {name:?} ({user_block}alignment {} from {} bytes)",
            access.alignment, access.alignment_threshold
        )
    }
}

impl File {
    /// # Collective
    /// A rank whose arguments were bad passes the error as `request`, so that the others do not wait for it.
    pub fn open(
        environment: Environment,
        request: Result<(&Path, Intent<'_>)>,
        access: &FileAccess,
    ) -> Result<Rc<Self>> {
        let hints = environment.mpi.iter().flat_map(|mpi| mpi.hints.0.iter().cloned());
        let proposal = Proposal::new(environment.comm.rank(), hints.chain(environment.variables.iter().cloned()));
        let name = request.as_ref().map_or(PathBuf::new(), |(name, _)| name.to_path_buf());
        let watchdog = |settings: &Settings| Watchdog {
            file: name.display().to_string(),
            call: "H5Fcreate or H5Fopen".into(),
            warn_after: settings.warn_after,
            abort_after: settings.timeout,
        };
        let mut team = Team::new(environment.comm.clone(), watchdog(&proposal.settings));
        let mut call = Call::new(&team);
        let intent = call.attempt(|| request).map(|(_, intent)| intent);
        let deed = Spread::new(team.rank(), intent.map(|intent| intent.deed(&name, access)).unwrap_or_default());
        let ((deed, proposal), outcome) =
            call.agree((deed, proposal), |lower, upper| (lower.0.merge(upper.0), lower.1.merge(upper.1)));
        outcome?;
        if let Some((other, theirs)) = deed.other {
            return Err(Error::Disagreement {
                ranks: [0, other],
                deeds: [deed.first.1, theirs],
                quiet: !team.is_root(),
            });
        }
        proposal
            .warnings()
            .filter(|_| team.is_root())
            .for_each(|line| proposal.settings.warn_once(&environment.warned, line));
        drop(call);
        let settings = proposal.settings;
        let meter = if settings.report.is_some() { Meter::start() } else { Meter::default() };
        let _span = meter.operation(Operation::Open);
        (team.watchdog, team.meter) = (watchdog(&settings), meter.clone());
        team.discover();
        Self::open_agreed(environment, team, settings, name, intent.expect("no rank has failed"), access)
    }

    fn open_agreed(
        environment: Environment,
        team: Team,
        settings: Settings,
        name: PathBuf,
        intent: Intent<'_>,
        access: &FileAccess,
    ) -> Result<Rc<Self>> {
        let through_mpi = environment.mpi.clone().map(|mpi| (mpi.volume)(with_striping(mpi.hints, &settings)));
        let by_mpi =
            through_mpi.clone().filter(|_| settings.storage == Backend::MpiIo || h5keel_io::has_driver_prefix(&name));
        // Ranks open the file when they first need it, by when the program may have changed directory.
        let path = std::path::absolute(&name)
            .ok()
            .filter(|_| by_mpi.is_none() && environment.volume.as_ref().is_none_or(|volume| volume.has_directories()))
            .unwrap_or_else(|| name.clone());
        let (is_parallel, must_open_now) = (access.driver == Driver::Mpi || !team.is_solo(), by_mpi.is_some());
        let (ranks, nodes) = (team.size(), team.topology.nodes);
        let wish = Wish { ranks, nodes, size: settings.stripe_size, count: settings.stripe_count };
        let is_own_volume = environment.volume.is_none() && by_mpi.is_none();
        let volume = environment.volume.or(by_mpi);
        let volume =
            volume.unwrap_or_else(|| Rc::new(if is_parallel { OneMount::for_job(wish) } else { OneMount::default() }));
        let told = FileSystem::told(settings.storage).filter(|_| volume.has_directories());
        let attachment =
            Attachment { team: &team, volume, path: &path, mode: intent.mode(), told, is_parallel, must_open_now };

        let (mut call, mut first) = (Call::new(&team), None);
        let welcome = call.by_root(|| {
            let (mount, mut mode) = (attachment.look(), intent.mode());
            // Beyond Lustre only MPI-IO knows how to stripe a file, as it creates one. If it cannot, our own open says why.
            let is_striped = is_own_volume && !mount.has_layouts && wish.size.or(wish.count).is_some();
            let creation = Opening::plain(Mode::CreateNew);
            if let Some(striper) = through_mpi.filter(|_| is_striped && matches!(intent, Intent::Create { .. }))
                && let Ok(mut created) = Disk::open(striper, path.clone(), creation)
            {
                created.close()?;
                mode = Mode::Write;
            }
            let lock = match intent {
                _ if !settings.locking.unwrap_or(access.use_locking) => Lock::None,
                Intent::Read { beside_writer: true } => Lock::None,
                // As in stock HDF5, several jobs may open a file through MPI, each to fill its own part.
                _ if is_parallel => Lock::Shared,
                _ => Lock::Sole,
            };
            let disk = first.insert(attachment.disk(mount.kind(), mode, lock).open_now()?);
            welcome(disk, &name, intent, attachment.hold(disk, mount)?)
        })?;

        let defaults = FileCreation::default();
        let intent = match intent {
            Intent::Write if welcome.superblock.is_empty() => {
                Intent::Create { properties: &defaults, exclusive: false }
            }
            other => other,
        };
        let mut superblock = match intent {
            Intent::Create { properties, .. } => Superblock::new(
                if access.oldest_format >= FormatVersion::V1_10 { 3 } else { 2 },
                properties.widths,
                properties.user_block,
            ),
            _ => Superblock::decode(&welcome.superblock, welcome.base)?,
        };
        let mut disk = attachment.join(&mut call, first, &welcome.hold)?;
        (disk.base, disk.job) = (superblock.base, welcome.job);
        let is_new = welcome.superblock.is_empty();
        if is_new {
            superblock.flags = BEING_CHANGED;
        } else {
            disk.follow_writer(superblock.has_writer());
        }
        let readable = if is_new { 0 } else { readable_end(&superblock, welcome.size) };
        let journal = Journal::new(&disk, team.rank(), team.size());
        let metadata = Metadata::new(disk, superblock.widths, readable, environment.filters.clone());

        let extend = |source: &dyn Source| metadata.read_extension(source, &superblock);
        let ahead =
            team.is_root().then(|| call.attempt(|| metadata.record(extend)).map(|(_, blocks)| blocks)).flatten();
        let (blocks, outcome) = call.agree(ahead, Option::or);
        outcome?;
        metadata.share(blocks.unwrap_or_default());
        let mut extension = metadata.read(extend)?;
        if !is_new {
            metadata.watch.replace(Some(Watch::new(superblock.clone())?));
        }
        if let Intent::Create { properties, .. } = intent {
            extension.k = properties.btree_k;
            extension.file_space = Some(properties.space.unbinding()).filter(|space| *space != FileSpaceInfo::DEFAULT);
        }
        check_readable(&extension)?;
        if let (Intent::Write, Some(kind)) = (intent, extension.forbidding) {
            return Err(FormatError::UnknownMessage(kind).into());
        }

        let site = site(&team, &settings, access, &welcome.medium);
        let rules = Rules {
            base: superblock.base,
            limit: superblock.max_end(),
            block: site.block,
            skew: if site.local { SKEW } else { 0 },
            alignment: access.alignment,
            threshold: access.alignment_threshold,
            may_have_readers: matches!(access.driver, Driver::Posix | Driver::Stdio | Driver::Mpi),
        };
        // A killed writer leaves data past the end address, and fresh space must read as zeros.
        let end = if is_new {
            superblock.encoded_len() + ORIGIN_LEN
        } else {
            superblock.end.max(welcome.size.saturating_sub(superblock.base))
        };
        metadata.disk.borrow().unpublished.set(end);
        if team.is_root() {
            let kind = welcome.medium.file_system.name();
            settings.say(
                Log::Info,
                format_args!(
                    "{} on {} ranks, {nodes} nodes, {kind} file system",
                    intent.deed(&name, access),
                    team.size()
                ),
            );
        }
        drop(call);
        let state = State {
            tenure: if is_new { Tenure::Owner { is_sure: welcome.is_locked } } else { Tenure::Unclaimed },
            is_on_disk: !is_new,
            has_tail: !is_new && end > superblock.end,
            was_left_open: !is_new && superblock.is_being_changed(),
            ..State::new(superblock)
        };
        let file = Rc::new(Self {
            name,
            access: access.clone(),
            reporter: Reporter::new(&settings, welcome.medium.file_system, team.meter.age(), environment.warned),
            settings,
            extension,
            filters: environment.filters,
            oldest_format: access.oldest_format.into(),
            newest_format: access.newest_format.into(),
            team,
            site,
            metadata,
            state: state.into(),
            space: Space::new(rules, end).into(),
            journal: journal.into(),
            chunk_cache: Default::default(),
            collections: Default::default(),
            listings: Default::default(),
            busy: false.into(),
            is_atomic: false.into(),
            has_turn: false.into(),
        });
        file.find_root(intent)?;
        Ok(file)
    }

    /// # Collective
    fn find_root(&self, intent: Intent<'_>) -> Result<()> {
        if let Intent::Create { properties, .. } = intent {
            self.create_extension()?;
            let mut root = Object::new_group(&properties.group);
            root.prefix.link_count = 1;
            let root = self.add(root);
            self.state.borrow_mut().superblock.root = root;
            return self.commit(Terms { is_dirty: true, is_durable: self.settings.sync, ending: Ending::Unfinished });
        }
        let root = self.superblock().root;
        self.metadata.share(Call::new(&self.team).by_root(|| Ok(self.read_ahead(root)))?);
        self.shared_object(root)?.links()?;
        if !self.is_writable() {
            // A rank may have to read it again, alone, if a writer goes on.
            let state = &mut *self.state.borrow_mut();
            state.private.extend(state.shared.drain());
        }
        Ok(())
    }

    /// # Collective
    /// Records the properties of a new file that its superblock has no field for.
    fn create_extension(&self) -> Result<()> {
        let (widths, Extension { k, file_space, .. }) = (self.widths(), &self.extension);
        let k = (*k != BtreeK::DEFAULT).then(|| Message::build(kind::BTREE_K, flag::CONSTANT, widths, |e| k.encode(e)));
        let space = file_space
            .map(|space| Message::build(kind::FILE_SPACE_INFO, flag::DONT_SHARE, widths, |e| space.encode(e)));
        let messages: Vec<_> = k.into_iter().chain(space).collect();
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
        let addr = self.write_for_all(ANCHOR_LEN + len, |addr| {
            let (mut header, mut body) =
                (prefix.encode_anchor(Block { addr: addr + ANCHOR_LEN, len }, ANCHOR_LEN, widths)?, Vec::new());
            header.resize(ANCHOR_LEN as usize, 0);
            prefix.encode_body(&messages, &mut body)?;
            Ok((addr, [header, body].concat()))
        })?;
        self.state.borrow_mut().superblock.extension = addr;
        Ok(())
    }

    /// On rank 0: the blocks of the objects nearest the root. Many ranks are about
    /// to open them. Whatever cannot be read is left for the call that needs it to report.
    fn read_ahead(&self, root: Addr) -> Blocks {
        let (mut blocks, mut seen, mut room) = (Blocks::new(), FxHashSet::default(), SENT_AHEAD);
        let mut queue: VecDeque<_> = [root].into_iter().filter(|_| !self.team.is_solo()).collect();
        while let Some(addr) = queue.pop_front().filter(|_| seen.len() < READ_AHEAD) {
            let read = |source: &dyn Source| {
                let object = Object::read(self.sharing(source), addr)?;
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
            let Ok((links, read)) = self.metadata.record(read) else { continue };
            let Some(left) = room.checked_sub(read.iter().map(|(_, block)| block.len()).sum()) else { continue };
            room = left;
            blocks.extend(read);
            seen.insert(addr);
            for link in links.iter().filter_map(|message| Link::decode(&message.body, self.widths()).ok()) {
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
}

fn welcome(disk: &Disk, name: &Path, intent: Intent<'_>, hold: Hold) -> Result<Welcome> {
    let (storage, file_system) = (disk.storage()?, hold.mount.kind());
    let medium =
        Medium { file_system, block: storage.block_size(), layout: storage.layout(), is_slow: storage.is_slow() };
    let (superblock, job) = (ByteBuf::new(), RandomState::new().hash_one(()) as u32);
    if disk.is_writable() {
        storage.announce(job);
    }
    let empty = Welcome { medium, hold, base: 0, superblock, size: 0, is_locked: false, job };
    // Stock makes a new file of an empty one that is opened to write.
    if matches!(intent, Intent::Create { .. }) || matches!(intent, Intent::Write) && disk.end()? == 0 {
        return match storage.take_writer_lock() {
            WriterLock::Taken => Err(Error::SecondWriter),
            lock => Ok(Welcome { is_locked: lock == WriterLock::Held, ..empty }),
        };
    }
    // The size is taken last: a writer lengthens the file before it raises the end address.
    let (mut superblock, mut size) = (find_superblock(disk, name)?, disk.end()?);
    let end_of = |superblock: &Superblock| superblock.base.saturating_add(superblock.end);
    if superblock.has_writer() && !file_system.is_coherent() || size < end_of(&superblock) {
        // The client's cache may be old, or the writer may just have closed the file and given back its spare room.
        disk.follow_writer(superblock.has_writer());
        superblock = find_superblock(disk, name)?;
        size = disk.end_for(end_of(&superblock))?;
    }
    let beside_writer = matches!(intent, Intent::Read { beside_writer: true });
    if superblock.is_marked_open() && !beside_writer {
        return Err(Error::Invalid(
            "file is already open for write (may use <h5clear file> to clear file consistency flags)",
        ));
    }
    let expected = end_of(&superblock);
    if size < expected && !beside_writer {
        return Err(Error::Truncated { len: size, expected });
    }
    Ok(Welcome { base: superblock.base, superblock: superblock.encode()?.into(), size, ..empty })
}

/// The hints, with any striping that came from the environment.
fn with_striping(mut hints: Hints, settings: &Settings) -> Hints {
    hints.0.extend(settings.stripe_size.map(|size| ("striping_unit".into(), size.to_string())));
    hints.0.extend(settings.stripe_count.map(|count| ("striping_factor".into(), spell_stripe_count(count))));
    hints
}

#[cfg(test)]
mod tests {
    use h5keel_format::header::Header;
    use h5keel_sim::Image;

    use super::super::properties::{LinkAccess, LinkCreation};
    use super::*;

    #[test]
    fn an_end_address_near_the_largest_number_leads_to_no_overflow() {
        let mut superblock = Superblock::new(3, h5keel_format::Widths { offset: 8, length: 8 }, 0);
        superblock.end = u64::MAX - 1;
        let opening = Opening::plain(Mode::Read);
        let disk = Disk::lazy(Rc::new(h5keel_io::Memory::default()), "vast.h5".into(), opening);
        let metadata = Metadata::new(disk, superblock.widths, readable_end(&superblock, 0), Rc::default());
        let outcome = metadata.reader(metadata.end.get()).read(u64::MAX - 99, 8);
        assert!(matches!(outcome, Err(FormatError::PastEnd { .. })), "{outcome:?}");
    }

    #[test]
    fn an_unknown_message_in_the_extension_stops_a_writer_or_is_marked() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("later.h5");
        let open = |intent| {
            let (comm, (volume, variables, mpi, filters, warned)) =
                (Rc::new(h5keel_protocol::Solo), Default::default());
            let environment = Environment { comm, volume, variables, mpi, filters, warned };
            File::open(environment, Ok((&path, intent)), &FileAccess::default())
        };
        let properties = &FileCreation::default();
        open(Intent::Create { properties, exclusive: true }).unwrap().close().unwrap();
        let extend = |flags| {
            let mut image = Image::load(&path);
            image.superblock.extension = image.add_object(&Prefix::default(), &[Message::new(0x7f, flags, Vec::new())]);
            image.save(&path);
        };

        extend(flag::FAIL_IF_UNKNOWN_ON_WRITE);
        open(Intent::Read { beside_writer: false }).unwrap().close().unwrap();
        assert!(matches!(open(Intent::Write), Err(Error::Format(FormatError::UnknownMessage(0x7f)))));

        extend(flag::MARK_IF_UNKNOWN);
        let (file, creation) = (open(Intent::Write).unwrap(), LinkCreation::default());
        let spot = file.root().prepare_link(b"new", &creation, &LinkAccess::default()).unwrap();
        spot.link(Target::Soft(b"/".into())).unwrap();
        file.close().unwrap();
        let image = Image::load(&path);
        let header = Header::read(&image, image.superblock.extension).unwrap();
        assert_eq!(header.messages[0].flags, flag::MARK_IF_UNKNOWN | flag::WAS_UNKNOWN);
    }
}
