#include "ir/program.hpp"

namespace outboard::ir {

StmtNode::StmtNode(StmtKind node) : kind(std::move(node)) {}
StmtNode::StmtNode(const StmtNode&) = default;
StmtNode::StmtNode(StmtNode&&) noexcept = default;
StmtNode::~StmtNode() = default;

Stmt::Stmt(StmtNode node) : node_(std::make_shared<const StmtNode>(std::move(node))) {}

}  // namespace outboard::ir
