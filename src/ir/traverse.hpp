#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/program.hpp"

// Walks over expressions meet each distinct node once, however often it is shared.

namespace outboard::ir {

using SymbolSet = std::unordered_set<Symbol>;
using ExprFunction = std::function<Expr(const Expr&)>;
using Substitution = std::unordered_map<Expr, Expr>;

/// Visits the nodes of the roots, children first and left to right.
void for_each_node(std::span<const Expr> roots, const std::function<void(const Expr&)>& visit);
void for_each_node(const Expr& root, const std::function<void(const Expr&)>& visit);

/// How many parents and roots refer to each node.
std::unordered_map<Expr, int> count_uses(std::span<const Expr> roots);

/// Whether any of the symbols occurs in the expression, as a variable or as a buffer.
bool mentions(const Expr& expr, const SymbolSet& symbols);

/// Rebuilds from the leaves up: `change` gets each node with its children already changed.
Expr rewrite(const Expr& expr, const ExprFunction& change);

/// Replaces whole subexpressions, usually variables, and tidies the indices around them.
Expr substitute(const Expr& expr, const Substitution& substitution);

/// A statement's own expressions and bodies, in the order of its text.
std::vector<Expr> expressions(const Stmt& stmt);
std::vector<const Body*> bodies(const Stmt& stmt);
/// The symbols that a statement itself declares.
std::vector<Symbol> declared_by(const Stmt& stmt);
/// The buffers that a statement itself names outside its expressions, its own `Alloc` aside.
std::vector<Symbol> buffers_named_by(const Stmt& stmt);

/// The statement with its own expressions, or its own bodies, changed.
Stmt map_expressions(const Stmt& stmt, const ExprFunction& change);
Stmt map_bodies(const Stmt& stmt, const std::function<Body(const Body&)>& change);
Buffer map_expressions(Buffer buffer, const ExprFunction& change);

/// Visits the statements at every depth, each before those inside it.
void for_each_stmt(const Body& body, const std::function<void(const Stmt&)>& visit);

/// Rebuilds from the inside out: each statement, its bodies already changed, gives way to those
/// that `change` returns.
Body rewrite(const Body& body, const std::function<Body(const Stmt&)>& change);

/// Changes every statement's expressions, at every depth.
Body map_expressions(const Body& body, const ExprFunction& change);
Body substitute(const Body& body, const Substitution& substitution);

/// The symbols declared anywhere inside, those of reductions included.
SymbolSet declared_in(const Body& body);
/// A copy that declares new symbols, so that it can stand beside the original.
Body duplicate(const Body& body);

/// Parameters and allocations alike.
std::unordered_map<Symbol, Buffer> all_buffers(const Program& program);

/// Appends one body to another.
void append(Body& body, const Body& more);

}  // namespace outboard::ir
