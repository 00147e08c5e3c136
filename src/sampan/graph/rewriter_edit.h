// Decides whether a rule's outcome is safe, and carries it out.
#pragma once

#include <string>
#include <vector>

#include "sampan/graph/rewriter.h"

namespace sampan::core {

// Takes nodes out of use, and removes them with all that only they needed.
class Collector {
 public:
  Collector(Uses& uses, const NodeTest& removable, Checkpoint* checkpoint)
      : uses_(uses), removable_(removable), checkpoint_(checkpoint) {}

  // An operator's desc, to be edited in place.
  OpDesc& editable(const Node& op);
  void move_readers(Node& from, Node& to);

  // Its outputs stay, without a writer, until `collect`.
  void remove_op(Node& op);
  void suspect(Node& variable) { suspects_.push_back(&variable); }
  // Removes the suspects that are dead, and so on. Gives the number of operators among them.
  int64_t collect();

 private:
  bool is_dead(const Node& op) const;

  Uses& uses_;
  const NodeTest& removable_;
  Checkpoint* checkpoint_;
  std::vector<Node*> suspects_;
};

class Edit {
 public:
  // Throws when the replacements make no sense.
  Edit(const Rewrite& rewrite, std::vector<Replacement> replacements);

  // Why it would change what something else sees; empty when it is safe.
  std::string objection() const;
  void apply(Uses& uses, Collector& collector) const;

 private:
  // Whether the replacement's writer writes the root's output from now on, which so keeps its name. Otherwise
  // the readers of the output turn to the replacement.
  bool keeps_name(const Replacement& replacement) const;
  std::string objection_to_dropping(const Node& writer, const Node& variable) const;
  std::string objection_to_reading(const Node& variable, int rank) const;
  std::string objection_to(const Replacement& replacement) const;

  const Rewrite& rewrite_;
  const Uses& uses_;
  std::vector<Replacement> replacements_;
  int rank_;
  std::vector<Node*> read_;   // The existing variables that the new operators read.
  std::vector<Node*> dying_;  // The matched operators whose results the replacements do not use.
};

}  // namespace sampan::core
