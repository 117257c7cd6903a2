//! What a report counts. The keys are those of the record, so none is ever renamed or given another meaning.

macro_rules! terms {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $key:literal, $meaning:literal;)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = $meaning] $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn key(self) -> &'static str {
                [$($key),*][self as usize]
            }

            pub fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }
        }
    )*};
}

terms! {
    /// Where a moment goes. The innermost phase has it, so phases add up to the whole.
    Phase {
        Arrival = "arrival", "waiting for other ranks to enter the call";
        Wait = "wait", "waiting for other ranks inside the call";
        Plan = "plan", "planning, and copying within a rank";
        Exchange = "exchange", "passing data between ranks";
        Convert = "convert", "converting between datatypes";
        Filter = "filter", "compressing and other filters";
        Io = "io", "calls to the file system";
        Sync = "sync", "waiting for the disk to hold the data";
        Commit = "commit", "building metadata";
    }

    Count {
        Calls = "calls", "calls, counted on each rank";
        Bytes = "bytes", "bytes that calls selected, in the file's datatype";
        Runs = "runs", "unbroken stretches of the file that calls selected";
        Reads = "reads", "reads from the file system";
        ReadBytes = "read_bytes", "bytes read from the file system";
        Writes = "writes", "writes to the file system";
        WrittenBytes = "written_bytes", "bytes written to the file system";
        Syncs = "syncs", "syncs";
        Chunks = "chunks", "chunks that were filtered for writing";
        ChunkBytes = "chunk_bytes", "their bytes before the filters";
        StoredBytes = "stored_bytes", "their bytes after the filters";
        Decoded = "decoded_bytes", "bytes of chunks that were read and unfiltered";
        Retries = "retries", "calls to the file system that failed and were tried again";
        LockRetries = "lock_retries", "those of the retries that met another program's lock";
        Rereads = "rereads", "metadata or chunks that seemed damaged and were read again";
    }

    /// The path that a transfer took, a slash, and why.
    Way {
        LongRuns = "direct/long-runs", "runs are long, few or far apart, or few ranks read them, so each rank does its own I/O";
        OneRank = "single/one-rank", "only one rank selects anything";
        SameElements = "single/same-elements", "all ranks write the same elements, so one does it";
        Broadcast = "broadcast/same-elements", "all ranks read the same elements, so rank 0 does it";
        ShortRuns = "exchange/short-runs", "runs are short, so aggregators join them";
        Filtered = "exchange/filtered", "each filtered chunk is handled by one rank";
        Members = "exchange/members", "ranks write some members of a compound";
        LargeIndex = "exchange/large-index", "the chunk index is too large to send to every rank";
        Joined = "exchange/joined", "small datasets of one call move together";
        JournalFiltered = "journal/filtered", "filtered data waits until other writes to its chunks are known";
        JournalHeap = "journal/variable-length", "variable-length data waits for its place in the file";
        JournalCompact = "journal/compact", "compact data lies in the dataset's header";
        JournalUnallocated = "journal/unallocated", "one rank alone cannot allocate storage";
        JournalShortRuns = "journal/short-runs", "short runs wait to be joined with those of other ranks";
        Asked = "independent/asked", "the program did not ask for a collective transfer";
        Serial = "independent/serial", "the file has one rank";
        Different = "independent/different-datasets", "ranks named different datasets in one collective call";
        Compact = "independent/compact", "each rank holds compact data already";
        Empty = "none/empty", "no rank selected anything, or the call failed";
    }

    /// What a file's ranks do apart from transfers.
    Operation {
        Open = "open", "H5Fcreate or H5Fopen";
        Flush = "flush", "H5Fflush";
        Commit = "commit", "commits that a setting asked for, and writing metadata to free memory";
        Close = "close", "closing the file";
        Other = "other", "I/O and waiting in other calls, such as those on groups and attributes";
    }
}
