//! The seam between the protocol and whatever carries its messages.

pub type Rank = u32;

/// Every unfinished send is tested each time that a rank asks about them. Giving each this weight keeps them few.
pub const LEAST_SEND: usize = 64 << 10;

/// The most messages of an exchange that wait at one rank, or four times as many if all ranks share a node. Beside
/// them only its neighbours in the tree can address it, of which it has 32 at most.
pub const ROOM: Rank = 256;

/// Keeps apart the kinds of message that can be under way at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Up,
    Down,
    /// Exchanges alternate between two tags: a rank can begin the next one while a peer ends this one.
    EvenPost,
    OddPost,
    /// The last message on a communicator, which its receiver may never take.
    Alarm,
}

/// Messages between the ranks of one file. Those from one sender with one tag arrive in order.
pub trait Comm {
    fn rank(&self) -> Rank;

    fn size(&self) -> Rank;

    /// Equal on ranks that share a node.
    fn host(&self) -> String;

    /// Starts a send. A post stays [`Comm::unsent`] until its receiver has taken it.
    fn send(&self, to: Rank, tag: Tag, message: Vec<u8>);

    /// The bytes of the sends that have not finished, each counted as at least [`LEAST_SEND`].
    fn unsent(&self) -> usize;

    /// How many of the sends to one rank [`Comm::unsent`] last found unfinished, or have been started since.
    fn unsent_to(&self, to: Rank, tag: Tag) -> usize;

    /// [`ROOM`], unless a test wants a few ranks to behave as thousands do. Equal on all ranks.
    fn room(&self) -> Rank {
        ROOM
    }

    /// Takes a message if one is waiting, and names its sender.
    fn receive(&self, from: Option<Rank>, tag: Tag, message: &mut Vec<u8>) -> Option<Rank>;

    /// Called when nothing can be done until a message arrives or leaves. `polls` counts the calls of this wait.
    fn idle(&self, polls: u32);

    /// An empty vector, with the capacity of a finished send if there is one.
    fn spare(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Offers a vector for [`Comm::spare`] to hand out again.
    fn recycle(&self, _buffer: Vec<u8>) {}

    /// Ends the job. Only the user's timeout leads here.
    fn abort(&self);
}

/// The communicator of a serial file. With no peers, nothing above ever sends or waits.
pub struct Solo;

impl Comm for Solo {
    fn rank(&self) -> Rank {
        0
    }

    fn size(&self) -> Rank {
        1
    }

    fn host(&self) -> String {
        String::new()
    }

    fn send(&self, to: Rank, _: Tag, _: Vec<u8>) {
        unreachable!("a lone rank sent to rank {to}");
    }

    fn unsent(&self) -> usize {
        0
    }

    fn unsent_to(&self, _: Rank, _: Tag) -> usize {
        0
    }

    fn receive(&self, _: Option<Rank>, _: Tag, _: &mut Vec<u8>) -> Option<Rank> {
        None
    }

    fn idle(&self, _: u32) {}

    fn abort(&self) {}
}
