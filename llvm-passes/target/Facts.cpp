#include "target/Facts.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Casting.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

using namespace llvm;

namespace cortune {
namespace {

Facts convert(yaml::Node *Node, std::string Key) {
  Facts Result{std::move(Key), {}, {}};
  if (auto *Scalar = dyn_cast<yaml::ScalarNode>(Node)) {
    SmallString<32> Storage;
    Result.Text = Scalar->getValue(Storage).str();
  } else if (auto *List = dyn_cast<yaml::SequenceNode>(Node)) {
    for (yaml::Node &Item : *List)
      Result.Children.push_back(
          convert(&Item, std::to_string(Result.Children.size())));
  } else if (auto *Map = dyn_cast<yaml::MappingNode>(Node)) {
    for (yaml::KeyValueNode &Entry : *Map) {
      std::string Name = convert(Entry.getKey(), {}).Text;
      Result.Children.push_back(convert(Entry.getValue(), std::move(Name)));
    }
  }
  return Result;
}

} // namespace

Facts Facts::parse(StringRef Yaml) {
  SourceMgr Sources;
  yaml::Stream Stream(Yaml, Sources);
  return convert(Stream.begin()->getRoot(), {});
}

const Facts *Facts::find(StringRef Path) const {
  if (Path.empty())
    return this;
  const auto [First, Rest] = Path.split('.');
  for (const Facts &Child : Children)
    if (Child.Key == First)
      return Child.find(Rest);
  return nullptr;
}

const Facts &Facts::operator[](StringRef Path) const {
  if (const Facts *Found = find(Path))
    return *Found;
  reportFatalInternalError("Cortune's built-in configuration lacks '" + Path +
                           "'");
}

int Facts::numberOr(StringRef Path, int Absent) const {
  const Facts *Entry = find(Path);
  return Entry ? Entry->number() : Absent;
}

bool Facts::isSet(StringRef Path) const {
  const Facts *Entry = find(Path);
  return Entry && Entry->Text == "true";
}

int Facts::number() const {
  int Value = 0;
  if (StringRef(Text).getAsInteger(10, Value))
    reportFatalInternalError("'" + Twine(Key) +
                             "' in Cortune's built-in configuration is not a "
                             "whole number");
  return Value;
}

} // namespace cortune
