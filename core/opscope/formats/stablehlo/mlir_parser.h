#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/formats/stablehlo/mlir_locations.h>
#include <opscope/formats/stablehlo/mlir_values.h>

namespace opscope::mlir_text {

/// `%name`, or `%name#index`.
struct Use {
    std::string_view name;
    std::size_t index = 0;
    std::size_t offset = 0;
};

/// `%name`, or `%name:count`.
struct ResultGroup {
    std::string_view name;
    std::size_t count = 1;
};

struct Argument {
    std::string_view name;
    Type type;
    LocationId location = 0;
    std::size_t offset = 0;
};

struct Operation;

struct Region {
    std::vector<Argument> arguments;
    std::vector<Operation> operations;
};

/// An op as its generic form would give it, whichever form it was written in. Views point into the file's text.
struct Operation {
    std::string dialect;  ///< "mhlo" is given as "stablehlo".
    std::string name;
    std::vector<ResultGroup> results;
    std::vector<Use> operands;
    Attributes attributes;
    std::vector<Region> regions;
    std::vector<Type> resultTypes;
    LocationId location = 0;
    std::size_t offset = 0;

    bool is(std::string_view inDialect, std::string_view named) const { return dialect == inDialect && name == named; }
    bool isHlo() const { return dialect == "stablehlo" || dialect == "chlo"; }
    std::size_t resultCount() const;
};

class Parser {
public:
    Parser(Scanner& in, Locations& locations) : in_(in), values_(in), locations_(locations) {}

    /// The ops at the top of the file.
    std::vector<Operation> file();

private:
    // The structure, and the generic form: mlir_parser.cpp.
    Operation operation();
    void nameOperation(Operation& op, std::string_view fullName);
    void genericForm(Operation& op);
    Region region(std::vector<Argument> arguments = {});
    Argument argument();
    std::vector<Argument> argumentList();
    Use use();
    void optionalAttributes(Operation& op);
    void moduleForm(Operation& op);
    void functionForm(Operation& op);

    // The pretty forms of ops: mlir_pretty.cpp.
    void prettyForm(Operation& op);
    void commonForm(Operation& op);
    void keyword(Operation& op, std::string_view word);
    void sliceRanges(Operation& op);
    void window(Operation& op);
    void signature(Operation& op);
    void constantForm(Operation& op);
    void returnForm(Operation& op);
    void reduceForm(Operation& op);
    void whileForm(Operation& op);
    void unknownForm(Operation& op);
    void unknownValue(Operation& op, std::vector<Argument>& arguments, bool enclosed);
    bool seesDictionary();

    Scanner& in_;
    ValueParser values_;
    Locations& locations_;
};

}  // namespace opscope::mlir_text
