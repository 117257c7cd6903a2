/* Creating, deleting, unlinking and relinking the objects in the slots.
 *
 * No step moves a committed object from one group to another, so each group is wholly as of one commit after a kill.
 */
#include "histories.h"
#include <stddef.h>

static bool is_child(int slot, int parent) { return slot != ROOT && parent_of(slot) == parent; }

/* Does nothing if the slot is taken or has no parent. */
void create_object(int slot)
{
    Object *object = &model.objects[slot];
    if (object->id || (slot != ROOT && !model.objects[parent_of(slot)].id)) return;
    memset(object, 0, offsetof(Object, cells));
    change(slot)->id = ++model.stamp;
    say("create object %d in slot %d", object->id, slot);
    if (slot != ROOT) change(parent_of(slot))->outline.members[slot] = object->id;
    if (slot != ROOT && (slot < FOLDERS || slot >= INNER)) create_dataset(slot);
    else if (slot != ROOT && job.is_live)
        hold(slot, CHECK(H5Gcreate2(handle(ROOT), name_of(slot), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    write_id(slot);
    if (one_in(2)) change_attributes(slot);
    if (object->layout != GROUP) return;
    change_entries(slot);
    EACH(child, SLOTS) if (is_child(child, slot) && (slot == ROOT || !one_in(3))) create_object(child);
}

static void remove_link(int slot)
{
    say("unlink slot %d", slot);
    change(parent_of(slot))->outline.members[slot] = 0;
    model.objects[slot].unlinked_at = model.step;
    if (job.is_live) CHECK(H5Ldelete(handle(parent_of(slot)), name_of(slot), H5P_DEFAULT));
}

/* Empties the slot of an object that is about to go. Some of a group's datasets are opened first, and outlive it. */
static void forget(int slot, bool spares_some)
{
    note_deletion(&model.objects[slot]);
    EACH(child, SLOTS) {
        if (!is_child(child, slot) || !is_linked(child)) continue;
        if (spares_some && one_in(4)) {
            say("keep slot %d open", child);
            model.objects[child].unlinked_at = model.step;
            if (job.is_live) handle(child);
        } else {
            forget(child, false);
        }
    }
    say("close slot %d for good", slot);
    release(slot);
    model.objects[slot].id = 0;
}

/* The link goes before the last identifier or after it. */
void delete_object(int slot)
{
    if (slot == ROOT || !model.objects[slot].id) return;
    if (is_linked(slot) && one_in(2)) unlink_object(slot);
    bool has_link = is_linked(slot);
    forget(slot, true);
    if (has_link) remove_link(slot);
}

void replace_object(int slot)
{
    delete_object(slot);
    create_object(slot);
}

/* The object stays open. */
void unlink_object(int slot)
{
    if (slot == ROOT || !is_linked(slot)) return;
    if (job.is_live) handle(slot);
    remove_link(slot);
}

static void relink(int slot)
{
    int parent = parent_of(slot);
    /* Within one step, these would be committed as moves. */
    bool would_move = parent != ROOT || model.objects[slot].layout == GROUP;
    if (!model.objects[parent].id || (would_move && model.objects[slot].unlinked_at == model.step)) return;
    say("relink slot %d", slot);
    change(parent)->outline.members[slot] = model.objects[slot].id;
    if (job.is_live) CHECK(H5Olink(handle(slot), handle(parent), name_of(slot), H5P_DEFAULT, H5P_DEFAULT));
}

/* Links a dataset of an unlinked group into the root, in place of another, and then lets the group go. */
static void rescue(int folder)
{
    int from = INNER + 2 * (folder - FOLDERS) + draw(2), to = LINES + draw(FOLDERS - LINES);
    if (!is_linked(from) || model.objects[folder].unlinked_at == model.step) return;
    delete_object(to);
    say("link slot %d as slot %d", from, to);
    release(from);
    if (job.is_live) CHECK(H5Lcreate_hard(handle(folder), name_of(from), handle(ROOT), name_of(to), H5P_DEFAULT, H5P_DEFAULT));
    memcpy(&model.objects[to], &model.objects[from], size_of(&model.objects[from]));
    change(ROOT)->outline.members[to] = model.objects[to].id;
    forget(folder, false);
}

/* Decides what becomes of an object that is held open. */
void settle_object(int slot)
{
    int choice = draw(3);
    if (choice == 0) delete_object(slot);
    else if (choice == 1 && model.objects[slot].layout == GROUP) rescue(slot);
    else relink(slot);
}

void drop_held_objects(void)
{
    EACH(slot, SLOTS) if (is_held(slot)) forget(slot, false);
}
