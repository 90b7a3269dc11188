/*
 * Every process pays a page fault for each stretch of our code, and each page of our variables,
 * that it touches. This puts together the ones that a small process does touch. A name that is
 * missing or stale costs only a fault. `make start-layout` writes this file.
 */
SECTIONS {
    .text : {
        KEEP(*(SORT_NONE(.fini)))
        *aliases.o(.text.aliases_pending .text.aliases_rebind .text.collect .text.find_pending)
        *allocation_table.o(.text.allocation_table_find .text.allocation_table_lock
            .text.allocation_table_unlock .text.look_up)
        *arrivals.o(.text.arrivals_examine .text.arrivals_examine.part.* .text.arrivals_pending
            .text.examine_objects .text.examine_reference .text.find_pending .text.is_of_interest
            .text.start_object)
        *as_anonymous.o(.text.anonymous_realloc)
        *attach.o(.text.attach_after_fork .text.attach_before_fork .text.attach_file_at_start)
        *attribution.o(.text.attribution_is_stopped .text.attribution_start)
        *batch_io.o(.text.batch_after_fork_in_child .text.collect)
        *budget.o(.text.budget_after_fork .text.budget_before_fork .text.budget_stop_readings)
        *byte_streams.o(.text.byte_stream_stand_in .text.function_named .text.has_error
            .text.is_byte_stream_function)
        *cfi.o(.text.take)
        *cgroup_place.o(.text.cgroup_read_membership .text.take_membership)
        *children.o(.text.find_other_wait .text.noted.part.0.isra.* .text.wait3 .text.wait4
            .text.waitpid)
        *clone.o(.text.is_cloning_call)
        *code_scan.o(.text.code_scan_forget)
        *complaint.o(.text.shown_text)
        *descriptor.o(.text.descriptor_close)
        *disks.o(.text.disks_lock .text.disks_unlock)
        *dispatch.o(.text.dispatch_start)
        *eviction.o(.text.eviction_after_fork_in_child)
        *exits.o(.text.exits_rebind_if_needed .text.exits_start .text.identify
            .text.is_exit_of_glibc)
        *fork.o(.text.fork_finish_in_child .text.fork_in_child .text.fork_in_parent
            .text.fork_is_own_process .text.fork_note_process .text.fork_prepare .text.fork_with
            .text.make_stack_private.part.* .text.unlock_all)
        *fork_copies.o(.text.fork_copies_adopt .text.fork_copies_begin .text.fork_copies_make
            .text.fork_copies_reserve)
        *freeze.o(.text.freeze_end .text.freeze_pools_and_lock_disks)
        *glibc.o(.text.first_definer .text.glibc_called_by .text.is_glibc .text.is_part_of_glibc)
        *governor.o(.text.governor_after_fork_in_child .text.governor_after_fork_in_parent
            .text.governor_before_fork .text.governor_set_periodic_task .text.governor_wake)
        *heap.o(.text.find_real.part.* .text.heap_functions .text.heap_set_kind)
        *helper.o(.text.helper_after_fork_in_child .text.helper_is)
        *helper_life.o(.text.helper_life_after_fork_in_child)
        *image.o(.text.any_reference .text.consider .text.definition_at .text.end_of_definitions
            .text.image_any_import .text.image_any_reference .text.image_define
            .text.image_each_shared_definition .text.image_holds .text.image_is_call
            .text.image_name .text.image_next_filtee .text.image_of .text.image_rebind
            .text.next_name .text.place_of .text.search_gnu_table .text.search_table
            .text.symbols_of .text.table_of .text.version_name)
        *interruption.o(.text.innermost_alive .text.interruptions_after_fork
            .text.interruptions_before_fork)
        *kernel_calls.o(.text.next_bare_fork)
        *kernel_file.o(.text.kernel_file_lines .text.kernel_number .text.kernel_path_append
            .text.kernel_path_with_number .text.open_file .text.read_lines .text.visit_lines)
        *known_limit.o(.text.known_limit_of_cgroup)
        *launch.o(.text.launch_read .text.number_in .text.place_in_step .text.read_launchers_place)
        *launchers.o(.text.launcher_world_rank)
        *leases.o(.text.leases_after_fork .text.leases_before_fork)
        *library.o(.text.find)
        *liburing.o(.text.liburing_cover)
        *limit_sharing.o(.text.limit_sharing_start)
        *list_lock.o(.text.check_count .text.list_lock_find .text.list_lock_reset
            .text.search_object)
        *load.o(.text.options_load .text.read_variable)
        *load_order.o(.text.load_order_settle .text.settle)
        *loader.o(.text.loader_after_fork .text.loader_before_fork .text.loader_exclusively
            .text.loader_first_objects .text.loader_keep_name .text.loader_start .text.loader_walk
            .text.run_task .text.visit_and_go_on .text.visit_object)
        *lock.o(.text.lock_release .text.lock_take)
        *look_up.o(.text.dlsym .text.look_up_start .text.next_dlsym)
        *malloc.o(.text.aligned_alloc .text.calloc .text.counted .text.free .text.is_ours_aligned
            .text.malloc .text.malloc_due .text.note_due .text.realloc .text.realloc_maybe_known)
        *modules.o(.text.modules_after_fork_in_child)
        *namesakes.o(.text.find_namesakes_of .text.namesakes_pass_over .text.namesakes_restore)
        *newer_glibc.o(.text.glibc_is_single_threaded)
        *next.o(.text.find .text.next_address .text.next_function)
        *object_list.o(.text.count_object .text.inquire .text.object_list_at
            .text.object_list_glance .text.take_departures .text.try_to_answer)
        *offsets.o(.text.offsets_note_syscall)
        *old_versions.o(.text.has_old_version .text.old_version_for .text.old_versions_find)
        *opens.o(.text.is_opening_call .text.is_too_late .text.open)
        *option_table.o(.text.option_find)
        *other_handlers.o(.text.other_handlers_are_ours_to_run)
        *own_memory.o(.text.future_memory_set_locked)
        *own_references.o(.text.mend_all .text.mend_reference .text.own_references_mend)
        *pagemap.o(.text.pagemap_close)
        *pager.o(.text.pager_share_counters)
        *paging_cost.o(.text.paging_cost_after_fork_in_child)
        *peer_claims.o(.text.peer_claims_forget)
        *pool.o(.text.chunks_under .text.pool_count .text.pool_touching .text.pools_check_writes)
        *pool_gate.o(.text.pool_gate_after_fork_in_child)
        *prefetch.o(.text.prefetch_after_fork_in_child)
        *private_fd_thread.o(.text.private_fd_after_fork_in_child .text.private_fd_run)
        *process.o(.text._exit .text.before_fork .text.call_fork .text.fork .text.in_child
            .text.in_parent .text.process_finish .text.process_fork .text.process_has_ulimit
            .text.process_identify .text.register_fork_handlers .text.register_ours)
        *ranks.o(.text.ranks_after_fork_in_child)
        *raw_code.o(.text.raw_code_admit .text.raw_code_admit_anyway .text.raw_code_on_end_of_pools)
        *reads.o(.text.make_room .text.read)
        *record.o(.text.begin .text.record_after_fork_in_child .text.record_after_fork_in_parent
            .text.record_before_fork .text.record_finish .text.record_resume .text.record_start
            .text.record_start_attribution)
        *reentry_guard.o(.text.reentry_guard_after_fork_in_child .text.reentry_guard_begin
            .text.reentry_guard_end .text.reentry_guard_is_active)
        *reservations.o(.text.release_spares_until .text.spares_release_all)
        *resident_scan.o(.text.resident_scan_after_fork_in_child)
        *roll_call.o(.text.roll_call_start)
        *run_notes.o(.text.exists .text.record_child_exit .text.run_notes_has_record
            .text.run_notes_start)
        *sample_table.o(.text.sample_table_may_hold)
        *sampler.o(.text.record_before_samples .text.record_set_hooks .text.record_set_survey
            .text.sampler_start)
        *sandbox.o(.text.sandbox_inherit)
        *scope.o(.text.scope_may_clear)
        *script.o(.text.script_start)
        *service.o(.text.services_after_fork_in_child)
        *settings.o(.text.load .text.settings .text.settings_load)
        *shared_pages.o(.text.shared_pages_note_fork)
        *sharers.o(.text.sharers_after_fork_in_child)
        *side_stack.o(.text.side_stack_after_fork_in_child .text.take)
        *signal_hold.o(.text.begin .text.signal_hold_bar_others .text.signal_hold_begin
            .text.signal_hold_borrows .text.signal_hold_close_fork .text.signal_hold_end
            .text.signal_hold_open_fork .text.signal_hold_resume .text.signal_hold_suspend)
        *signals.o(.text.signals_note_syscall)
        *small_blocks.o(.text.small_block_allocated .text.small_block_forget
            .text.small_blocks_start)
        *snapshot.o(.text.snapshot_root .text.snapshot_root.part.* .text.take)
        *spilled.o(.text.spilled_total_bytes)
        *stack_reader.o(.text.stack_reader_start)
        *start.o(.text.finish .text.shim_ready .text.start_watching_memory .text.startup.start)
        *statics.o(.text.collect .text.statics_place)
        *stats.o(.text.stats_after_fork_in_child .text.stats_may_be_due .text.stats_start)
        *stillness.o(.text.stillness_after_fork_in_child)
        *store.o(.text.store_is_locked_here .text.store_lock .text.store_unlock
            .text.store_unmap_base .text.text_copy)
        *stub.o(.text.take)
        *supervisor.o(.text.supervisor_after_fork_in_child .text.supervisor_finish
            .text.supervisor_note_growth .text.supervisor_resume_after_fork
            .text.supervisor_set_hooks .text.supervisor_start)
        *swap_disks.o(.text.swap_disks_after_fork_in_child)
        *swap_summary.o(.text.swap_summary_set)
        *swapped.o(.text.busy_begin .text.busy_end .text.may_be_swapped
            .text.swapped_after_fork_in_child)
        *swapper.o(.text.swapper_watch_pager)
        *syscall.o(.text.syscall .text.take)
        *thrashing.o(.text.thrashing_after_fork_in_child)
        *thread.o(.text.thread_after_fork_in_child .text.thread_is_ours_here
            .text.thread_program_has_started_one)
        *tiles.o(.text.consider)
        *timeouts.o(.text.find_timed_functions)
        *tuning.o(.text.tuning_load)
        *turn_queue.o(.text.turn_queue_set)
        *turn_taking.o(.text.turn_taking_after_fork_in_child)
        *turns.o(.text.turns_after_fork_in_child)
        *unseen.o(.text.unseen_collect_old_helpers .text.unseen_helper_is_only_child)
        *unseen_fork.o(.text.seen_fork_begin .text.seen_fork_end .text.unseen_fork_on_notice)
        *usage.o(.text.usage_estimated_bytes)
        *uses.o(.text.swap_uses_after_fork_in_child)
        *variables.o(.text.find_slot .text.variable_get)
        *vectors.o(.text.control .text.ioctl)
        *vetting.o(.text.vetting_has_admitted .text.vetting_is_asked_by)
        *(.text .text.*)
    }
} INSERT BEFORE .text;
SECTIONS {
    .data.start : {
        *(.data.rel.local.* .data.rel.symbol.*) *crtbeginS.o(.bss)
        *aliases.o(.bss.has_definer .bss.searched_for_definer .bss.searched_for_references)
        *allocation_table.o(.bss.removals .data.lock)
        *arrivals.o(.bss.arrivals_have_begun .bss.examined)
        *attach.o(.bss.attach_lock .bss.has_failed .bss.is_deferred)
        *attribution.o(.bss.is_malloc_ours .bss.is_started .bss.is_stopped)
        *batch_io.o(.bss.was_used)
        *budget.o(.bss.leased_bytes .bss.reading .data.lock .data.own .data.reading_lock)
        *byte_streams.o(.bss.glibc_threads .bss.in_glibc)
        *children.o(.bss.kept_address.* .bss.other_wait)
        *code_scan.o(.bss.scanned_count)
        *disks.o(.bss.lock)
        *dispatch.o(.data.small_call_bytes)
        *exits.o(.bss.allocator .bss.coverage .bss.engine)
        *fork.o(.bss.own_pid)
        *fork_copies.o(.bss.copies)
        *freeze.o(.bss.freezing)
        *governor.o(.bss.said.*)
        *heap.o(.bss.arena_used .bss.heap_kind .bss.real .bss.searching .data.first_break
            .data.rel.local.heap)
        *helper.o(.bss.helper)
        *helper_life.o(.bss.has_own_tracer .bss.was_proven)
        *kernel_calls.o(.bss.found.*)
        *leases.o(.bss.blas_bytes .bss.hosts_leased_bytes .bss.leased_bytes .bss.long_leased_bytes
            .bss.long_leases .bss.waiting_calls .data.lock)
        *liburing.o(.bss.covered .bss.originals)
        *limit_sharing.o(.bss.process)
        *list_lock.o(.bss.list_lock)
        *load_order.o(.bss.has_begun.* .bss.is_behind_glibc)
        *loader.o(.bss.half_closed .bss.objects_at_start .bss.real.* .bss.searches
            .bss.segments_offset)
        *lock.o(.bss.taken_by_ours)
        *look_up.o(.bss.found.* .bss.has_started)
        *modules.o(.bss.closes .bss.walks)
        *namesakes.o(.bss.has_searched.* .bss.namesake_count)
        *object_list.o(.bss.departures.* .bss.lost_an_opening .bss.present_time
            .data.rel.local.aliases .data.rel.local.members .data.rel.local.openings)
        *old_versions.o(.bss.in_glibc)
        *opens.o(.bss.kept_address.*)
        *own_memory.o(.bss.locks_future)
        *own_references.o(.bss.has_begun.*)
        *pager.o(.data.pager)
        *peer_claims.o(.bss.seen_good_until_ns)
        *pool.o(.bss.count .bss.none.* .bss.published)
        *pool_gate.o(.bss.gate)
        *private_fd_thread.o(.bss.mailbox)
        *process.o(.bss.identity .bss.kept_address.* .bss.once.* .bss.real_fork .bss.real_register)
        *ranks.o(.bss.ranks)
        *raw_code.o(.bss.end_pools .bss.pool_was_wanted .bss.pools_know_code)
        *reads.o(.bss.kept_address.*)
        *record.o(.bss.child_base .bss.has_finished)
        *reentry_guard.o(.bss.guarded_threads)
        *reservations.o(.bss.spare_bytes)
        *roll_call.o(.bss.absent_key .bss.marks .bss.present_key)
        *run_notes.o(.bss.folder)
        *sample_table.o(.bss.sample_slot_mask)
        *sampler.o(.bss.sampler)
        *sandbox.o(.bss.has_looked.* .bss.sandbox_forbidden)
        *script.o(.bss.interpreter .bss.read_stack)
        *service.o(.bss.services)
        *settings.o(.bss.loaded.*)
        *shared_pages.o(.bss.known)
        *sharers.o(.bss.sharers)
        *side_stack.o(.bss.was_used)
        *signal_hold.o(.bss.bar .bss.holders .bss.shut_out)
        *small_blocks.o(.bss.early_bytes .bss.mode)
        *snapshot.o(.bss.known.*)
        *spilled.o(.bss.total_bytes)
        *stack_reader.o(.bss.main_stack)
        *start.o(.bss.progress .bss.watches_memory .data.small_below_bytes)
        *stats.o(.bss.first_stderr .bss.has_tried_to_keep .bss.inherited .bss.kept_stderr)
        *stillness.o(.bss.stillness)
        *store.o(.bss.last_name.* .bss.lock)
        *stub.o(.bss.taken.*)
        *supervisor.o(.bss.swap_state .data.rel.local.supervisor)
        *swap_disks.o(.bss.count .bss.disks)
        *swap_summary.o(.data.known)
        *swapped.o(.bss.file_count .bss.unmarked_wrappers)
        *swapper.o(.bss.pager)
        *syscall.o(.bss.kept_address.*)
        *thrashing.o(.bss.is_looking .bss.watch)
        *thread.o(.bss.is_bare_child .bss.listed .bss.started_count .bss.thread_counts)
        *timeouts.o(.bss.read_clock .bss.sockets_have_timeouts .data.rel.local.timed_accept
            .data.rel.local.timed_accept4 .data.rel.local.timed_connect
            .data.rel.local.timed_epoll_pwait .data.rel.local.timed_epoll_pwait2
            .data.rel.local.timed_epoll_wait .data.rel.local.timed_readv .data.rel.local.timed_recv
            .data.rel.local.timed_recvfrom .data.rel.local.timed_recvmmsg
            .data.rel.local.timed_recvmsg .data.rel.local.timed_semtimedop
            .data.rel.local.timed_send .data.rel.local.timed_sendmmsg .data.rel.local.timed_sendmsg
            .data.rel.local.timed_sendto .data.rel.local.timed_sigtimedwait
            .data.rel.local.timed_write .data.rel.local.timed_writev)
        *tuning.o(.bss.loaded .bss.tried.*)
        *turn_queue.o(.bss.own_ticket)
        *turn_taking.o(.bss.turns)
        *turns.o(.bss.first .bss.waiting)
        *unseen_fork.o(.bss.is_seen .bss.on_notice .bss.unseen_fork_mark)
        *usage.o(.bss.estimated_bytes)
        *uses.o(.bss.lasting_set)
        *vectors.o(.bss.kept_address.*)
        *vetting.o(.bss.admitted_until .bss.loader)
    }
} INSERT AFTER .data;
