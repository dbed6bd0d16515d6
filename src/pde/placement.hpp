#pragma once

#include "pde/nodes.hpp"

namespace outboard::pde::detail {

/// Where an equation that assigns to this element wants its right side.
Site site_of(const Element& element);

/// The formula as it is computed at a site: derivatives have become differences centred there, and
/// fields that lie elsewhere have become averages. Along an axis that the site leaves open, each
/// part stays where its own values lie.
Expr placed(const Expr& formula, const Site& site, const Location& where);

}  // namespace outboard::pde::detail
