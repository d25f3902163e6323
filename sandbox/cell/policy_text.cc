// A Policy as text, on its way to the helper process. Every field of a Policy must be listed here.
#include "sandbox/cell/policy.h"

namespace cellcheck {
namespace {

void DescribeMount(Fields& fields, CellMount& mount) {
  fields.Field("target", mount.target)
      .Field("source", mount.source)
      .Field("kind", mount.kind)
      .Field("role", mount.role)
      .Field("writable", mount.writable)
      .Field("folder", mount.folder)
      .Field("recursive", mount.recursive)
      .Field("devices", mount.devices)
      .Field("set_id", mount.set_id)
      .Field("covers_sockets", mount.covers_sockets);
}

void DescribeCopy(Fields& fields, VolumeCopy& copy) {
  fields.Field("base", copy.base).Field("path", copy.path).Field("folder", copy.folder);
}

void DescribeFiles(Fields& fields, Policy& policy) {
  fields.Section("places")
      .Field("workspace", policy.places.workspace)
      .Field("output", policy.places.output)
      .Field("home", policy.places.home)
      .Field("kit", policy.places.kit)
      .Field("kit_in_cell", policy.places.kit_in_cell)
      .Field("root", policy.places.root)
      .Field("unapplied", policy.places.unapplied);
  fields.Section("root")
      .Field("writable", policy.root.writable)
      .Field("working_folder", policy.root.working_folder)
      .Field("outside_working_folder", policy.root.outside_working_folder);
  fields.Sections("mount", policy.root.mounts, DescribeMount);
  fields.Sections("copy", policy.root.copies, DescribeCopy);
}

void DescribeConfinement(Fields& fields, Policy& policy) {
  fields.Section("namespaces")
      .Field("user", policy.namespaces.user)
      .Field("pid", policy.namespaces.pid)
      .Field("network", policy.namespaces.network)
      .Field("ipc", policy.namespaces.ipc)
      .Field("uts", policy.namespaces.uts)
      .Field("cgroup", policy.namespaces.cgroup);
  fields.Section("identity")
      .Field("uid", policy.identity.uid)
      .Field("gid", policy.identity.gid)
      .Field("keeps_groups", policy.identity.keeps_groups)
      .Field("extra_group", policy.identity.extra_groups);
  fields.Section("privileges")
      .Field("effective", policy.privileges.effective)
      .Field("permitted", policy.privileges.permitted)
      .Field("inheritable", policy.privileges.inheritable)
      .Field("bounding", policy.privileges.bounding)
      .Field("ambient", policy.privileges.ambient)
      .Field("no_new_privs", policy.privileges.no_new_privs);
  fields.Section("syscalls")
      .Field("filtered", policy.syscalls.filtered)
      .Field("socket_family", policy.syscalls.socket_families)
      .Field("wide_families", policy.syscalls.wide_families)
      .Field("raw_sockets", policy.syscalls.raw_sockets)
      .Field("internet_streams", policy.syscalls.internet_streams)
      .Field("stream_pairs", policy.syscalls.stream_pairs)
      .Field("datagram_pairs", policy.syscalls.datagram_pairs)
      .Field("threads", policy.syscalls.threads)
      .Field("subprocesses", policy.syscalls.subprocesses)
      .Field("hides_clone3", policy.syscalls.hides_clone3)
      .Field("namespace_flags", policy.syscalls.namespace_flags)
      .Field("foreign_entry_points", policy.syscalls.foreign_entry_points)
      .Field("kills", policy.syscalls.kills)
      .Field("allow", policy.syscalls.allowed);
  fields.Section("inheritance")
      .Field("set", policy.inheritance.set_variables)
      .Field("pass", policy.inheritance.passed_variables)
      .Field("all_variables", policy.inheritance.all_variables)
      .Field("init_environment", policy.inheritance.init_environment)
      .Field("init_command_line", policy.inheritance.init_command_line)
      .Field("file_descriptors", policy.inheritance.file_descriptors)
      .Field("folder_descriptors", policy.inheritance.folder_descriptors)
      .Field("socket_descriptors", policy.inheritance.socket_descriptors)
      .Field("terminal", policy.inheritance.terminal)
      .Field("session_keyring", policy.inheritance.session_keyring);
}

void DescribePolicy(Fields& fields, Policy& policy) {
  fields.Section("command").Field("word", policy.command);
  DescribeFiles(fields, policy);
  DescribeConfinement(fields, policy);
  fields.Section("limits")
      .Field("cpu_millis", policy.limits.cpu_millis)
      .Field("memory_bytes", policy.limits.memory_bytes)
      .Field("processes", policy.limits.processes)
      .Field("disk_bytes", policy.limits.disk_bytes)
      .Field("data_bytes_each", policy.limits.data_bytes_each)
      .Field("file_bytes_each", policy.limits.file_bytes_each);
  fields.Section("lifecycle")
      .Field("ends_with_job", policy.lifecycle.ends_with_job)
      .Field("removes_cgroup", policy.lifecycle.removes_cgroup);
  DescribeFields(fields, policy.supervisor);
  DescribeFields(fields, policy.gateway);
}

}  // namespace

std::string PolicyToText(Policy policy) {
  Fields fields;
  DescribePolicy(fields, policy);
  return fields.Text();
}

Result<Policy> ParsePolicy(std::string_view text) {
  Fields fields = TRY(Fields::Parse(text));
  Policy policy;
  DescribePolicy(fields, policy);
  TRY(fields.Finish());
  return policy;
}

}  // namespace cellcheck
