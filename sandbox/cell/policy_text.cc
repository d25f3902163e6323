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
      .Field("devices", mount.devices)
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
  fields.Section("root").Field("writable", policy.root.writable).Field("working_folder", policy.root.working_folder);
  fields.Sections("mount", policy.root.mounts, DescribeMount);
  fields.Sections("copy", policy.root.copies, DescribeCopy);
}

void DescribeConfinement(Fields& fields, Policy& policy) {
  fields.Section("identity")
      .Field("uid", policy.identity.uid)
      .Field("gid", policy.identity.gid)
      .Field("keeps_groups", policy.identity.keeps_groups)
      .Field("user_namespace", policy.user_namespace);
  fields.Section("syscalls")
      .Field("socket_family", policy.syscalls.socket_families)
      .Field("datagram_pairs", policy.syscalls.datagram_pairs)
      .Field("allow", policy.syscalls.allowed);
  fields.Section("inheritance")
      .Field("set", policy.inheritance.set_variables)
      .Field("pass", policy.inheritance.passed_variables);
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
      .Field("open_files", policy.limits.open_files);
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
